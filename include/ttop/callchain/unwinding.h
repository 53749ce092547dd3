/* What unwinding is given, and what it finds. */
#pragma once

#include <ttop/arch/registers.h>
#include <ttop/callchain/location.h>

/* Why a callchain ends where it does. Recordings store these numbers: add only at the end. */
enum stack_end {
	STACK_COMPLETE,
	STACK_MAX_DEPTH,      /* --max-stack */
	STACK_COPY_FULL,      /* the stack is larger than a record holds */
	STACK_UNREADABLE,     /* the kernel could not copy the rest */
	STACK_NO_UNWIND_INFO, /* the code has no CFI and no frame pointer */
	STACK_NO_MAPPING,     /* the address lies in no known mapping */
	STACK_NO_FILE,	      /* the mapped file cannot be opened, or is damaged */
	STACK_SHED,	      /* left out under overload */
	STACK_KERNEL_ONLY,    /* this kind of event carries no user stack */
	STACK_SWITCHED,	      /* the callers are on another stack: a signal's, a coroutine's */
	STACK_CODE_GONE,      /* generated code was replaced, or its process ended, too soon */
	STACK_NOT_RECORDED,   /* perf record was not asked for more */
	STACK_END_COUNT,
};

/* An open call that will return to a probe's trampoline, as it was on entry. */
struct diverted_return {
	uint64_t sp, address;
};

/* The stack of the code that a handler on sigaltstack has interrupted, from @sp upward. */
struct interrupted_stack {
	uint64_t sp; /* 0 for none */
	const void *bytes;
	size_t size;
	bool full;
};

/* The Python frames of the same moment: a struct python_copy and what follows it. */
struct python_stack {
	const void *bytes;
	size_t size;
	bool was_sought; /* else it is empty whatever the thread runs */
};

struct user_stack {
	struct registers registers;
	const void *bytes; /* from the stack pointer upward */
	size_t size;
	bool full; /* the copy stopped at its size limit */
	/* For arm64, where only unwinding finds the place of a return address. Oldest first. */
	const struct diverted_return *diverted;
	size_t diverted_count;
	struct interrupted_stack interrupted;
	struct python_stack python;
};

/* Room for a callchain, innermost frame first, and what was found. */
struct unwinding {
	struct frame *frames;
	uint64_t *stack_pointers; /* each frame's; may be NULL */
	size_t max, depth;
	enum stack_end end;
};
