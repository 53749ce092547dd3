#include "folding.h"

static bool is_unfolded;

bool runtime_is_folded(void)
{
	return !is_unfolded;
}

void runtime_toggle_folding(void)
{
	is_unfolded = !is_unfolded;
}

/* The innermost frame stays, since a fault or a probe is about that very code. */
bool next_listed_line(const struct stack *stack, struct stack_line *line)
{
	while (stack_next_line(stack, line))
		if (is_unfolded || line->frame == stack->frames ||
		    !stack_frame_is_runtime(stack, line->frame))
			return true;
	return false;
}
