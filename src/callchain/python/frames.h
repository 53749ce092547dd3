/* Turns the kernel's copy of a thread's Python frames into locations. For use in capture. */
#pragma once

#include "code.h"
#include <ttop/base/map.h>
#include <ttop/base/vector.h>
#include <ttop/callchain/unwinding.h>

struct python_call {
	const struct location *location;
	/* Which call of the evaluation loop runs it, from the innermost. */
	size_t loop;
	uint64_t mark; /* an address in that call's frame on the C stack; 0 if none is known */
};

/* A zeroed one is empty. */
struct python_frames {
	VECTOR(struct python_call) calls; /* of the latest copy, innermost first */
	VECTOR(uint64_t) cframe_links;	  /* where it was read in the copy of the C stack */
	struct map locations;		  /* by all that they were made from */
	size_t bytes;
};

/* Sets the calls from @stack, which has a struct python_copy of the interpreter at @path. */
void python_frames_decode(struct python_frames *frames, const struct python_layout *layout,
			  const struct string *path, const struct user_stack *stack);
/* Locations are valid until this is called. */
void python_frames_collect(struct python_frames *frames);
void python_frames_free(struct python_frames *frames);
