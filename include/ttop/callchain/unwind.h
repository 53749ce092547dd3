/* Callchains from registers and a copy of the stack, without frame pointers. */
#pragma once

#include <ttop/arch/registers.h>
#include <ttop/callchain/space.h>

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

struct user_stack {
	struct registers registers;
	const void *bytes; /* from the stack pointer upward */
	size_t size;
	bool full; /* the copy stopped at its size limit */
	/* For arm64, where only unwinding finds the place of a return address. Oldest first. */
	const struct diverted_return *diverted;
	size_t diverted_count;
};

/*
 * Fills up to @max frames, innermost first, and sets @count. Needs the capture lock; the frames'
 * locations are valid for as long as location_in_kernel()'s result.
 */
enum stack_end unwind_user(struct address_space *space, const struct user_stack *stack,
			   struct frame *frames, size_t max, size_t *count);
/* The same, and each frame's stack pointer in @pointers, which has room for @max. */
enum stack_end unwind_user_with_pointers(struct address_space *space,
					 const struct user_stack *stack, struct frame *frames,
					 uint64_t *pointers, size_t max, size_t *count);
