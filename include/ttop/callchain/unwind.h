/* Callchains from registers and a copy of the stack, without frame pointers. */
#pragma once

#include <ttop/arch/registers.h>
#include <ttop/callchain/location.h>

struct address_space;
struct symbols;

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

struct user_stack {
	struct registers registers;
	const void *bytes; /* from the stack pointer upward */
	size_t size;
	bool full; /* the copy stopped at its size limit */
	/* For arm64, where only unwinding finds the place of a return address. Oldest first. */
	const struct diverted_return *diverted;
	size_t diverted_count;
	struct interrupted_stack interrupted;
};

/* Room for a callchain, innermost frame first, and what was found. */
struct unwinding {
	struct frame *frames;
	uint64_t *stack_pointers; /* each frame's; may be NULL */
	size_t max, depth;
	enum stack_end end;
};

/*
 * In capture. The frames' locations are valid until symbols_collect(). False if a file has to be
 * read first: another thread then does so, and calls on_loaded when it is time to try again.
 */
bool unwind_try(struct symbols *symbols, const struct address_space *space,
		const struct user_stack *stack, struct unwinding *out);
/* The same, but it waits for that thread. */
void unwind_user(struct symbols *symbols, const struct address_space *space,
		 const struct user_stack *stack, struct unwinding *out);
