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
static bool is_listed(const struct stack *stack, const struct stack_line *line)
{
	return is_unfolded || line->frame == stack->frames ||
	       !stack_frame_is_runtime(stack, line->frame);
}

bool next_listed_line(const struct stack *stack, struct stack_line *line)
{
	do {
		if (line->frame && !is_unfolded)
			line->next_frame += recursion_after(stack, line).folded;
		if (!stack_next_line(stack, line))
			return false;
	} while (!is_listed(stack, line));
	return true;
}

struct recursion listed_recursion(const struct stack *stack, const struct stack_line *line)
{
	struct recursion recursion = { 0 };
	struct stack_line at = *line;

	while (!is_unfolded && !(recursion = recursion_after(stack, &at)).folded &&
	       stack_next_line(stack, &at) && !is_listed(stack, &at))
		;
	return recursion;
}
