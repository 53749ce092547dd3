/* What a walk of a stack finds. */
#pragma once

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
	STACK_END_COUNT,
};

/* Room for a callchain, innermost frame first, and what was found. */
struct unwinding {
	struct frame *frames;
	uint64_t *stack_pointers; /* each frame's; may be NULL */
	size_t max, depth;
	enum stack_end end;
};
