/* Follows errnos through the functions of one system call, as those are entered and return. */
#pragma once

#include "code.h"

#include <ttop/base/map.h>

/* What the breakpoint saw of a return. */
struct call_return {
	uint64_t value, address;
	const struct kernel_function *caller; /* holds the address; NULL if it has no symbol */
};

/* A function that has been entered. */
struct call_frame {
	struct kernel_function *function;
	size_t first_failure; /* those from here on happened inside it */
	uint64_t last_call;   /* the return address of the latest call that it made */
	bool is_machinery;    /* it, or one that called it */
	bool is_leaving;      /* the tracer has seen it return, but the breakpoint has not yet */
	bool is_blind;	      /* a callee's result was not seen */
};

/* A function that has returned an errno. */
struct call_failure {
	struct call_frame frame;
	struct call_return returned;
	size_t depth;
	size_t cause; /* the callee's failure that it passed on; else its own index */
	int number;
};

/* A zeroed one is ready for a call. */
struct call {
	bool sees_values;   /* call_return() follows each call_leave() */
	uint64_t latest_ns; /* of its records */
	VECTOR(struct call_frame) frames;
	VECTOR(struct call_failure) failures;
	VECTOR(struct kernel_function *)
	entered; /* without machinery; the first is the call's own */
};

/* One function on the errno's way, or a gap. */
struct origin_step {
	const struct kernel_function *function; /* NULL for a gap */
	uint64_t last_call; /* the return address of the last call that it made; 0 if unknown */
};

struct origin {
	VECTOR_FIELDS(struct origin_step); /* innermost first */
};

void call_free(struct call *call);
/* For a map of allocated calls. @call may be NULL. */
void call_destroy(void *call);
/* Removes the calls that had ended by @time_ns. */
void calls_forget_ended(struct map *calls, uint64_t time_ns);
/* Whether the call's own function is still running. */
bool call_is_open(const struct call *call);
/* Forgets the earlier call. */
void call_restart(struct call *call);

/* These three return false if the call cannot be followed any further. */
bool call_enter(struct call *call, struct kernel_function *function, bool in_interrupt);
bool call_leave(struct call *call, const struct kernel_function *function);
/* If the value is like an errno, call_leaving() and the caller must have been examined. */
bool call_return(struct call *call, const struct call_return *returned);
/* The function that call_return() is about; NULL if none is. */
struct kernel_function *call_leaving(const struct call *call);

static inline bool value_is_like_errno(uint64_t value)
{
	return (uint32_t)value >= (uint32_t)-4095;
}

/* False unless the call's own function has been seen to return the errno @number. */
bool call_find_origin(const struct call *call, int number, struct origin *origin);
