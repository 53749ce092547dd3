/* Adds Python frames to a native callchain, or says once why there are none. */
#pragma once

#include "src/callchain/site.h"

/* Gives @native room of its own for the native frames, as many as @out takes. */
void python_prepare(struct python *python, const struct unwinding *out, struct unwinding *native);
/* Fills @out with @native and the Python frames of @stack. False as with unwind_try(). */
bool python_merge(struct symbols *symbols, const struct address_space *space,
		  const struct user_stack *stack, const struct unwinding *native,
		  struct unwinding *out);
/* For a chain that has come without Python frames. */
void python_explain_absence(struct symbols *symbols, const struct address_space *space,
			    const struct user_stack *stack, const struct unwinding *native);
void python_free(struct python *python);
