/* Frames that repeat, so that lists can show one round of them. */
#pragma once

#include <ttop/callchain/stack.h>

/* Both are 0 for none. */
struct recursion {
	size_t period; /* the frames of one round */
	size_t folded; /* the frames that repeat it */
};

/* The recursion whose first round ends with @line, which stack_next_line() has just given. */
struct recursion recursion_after(const struct stack *stack, const struct stack_line *line);
/* "254 more frames repeat the last 2", or "at least ..." where the callchain is cut. */
void recursion_format(struct buffer *out, const struct stack *stack, const struct stack_line *line,
		      struct recursion recursion);
