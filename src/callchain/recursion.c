#include <ttop/callchain/recursion.h>

#define PERIOD_MAX 32
#define ROUNDS_MIN 4
/* Fewer are quicker to read than a note about them. */
#define FOLDED_MIN 8

struct recursion recursion_after(const struct stack *stack, const struct stack_line *line)
{
	const struct frame *frames = stack->frames;
	size_t next = line->next_frame;

	for (size_t period = 1; !line->next_name && period <= MIN(next, PERIOD_MAX); period++) {
		size_t end = next;

		while (end < stack->depth && frames[end].location->shared.hash ==
						     frames[end - period].location->shared.hash)
			end++;

		/* A part of a round stays in view, unless the callchain is cut there. */
		size_t folded = end - next - (end < stack->depth ? (end - next) % period : 0);

		if (folded >= MAX(FOLDED_MIN, (ROUNDS_MIN - 1) * period))
			return (struct recursion){ period, folded };
	}
	return (struct recursion){ 0 };
}

void recursion_format(struct buffer *out, const struct stack *stack, const struct stack_line *line,
		      struct recursion recursion)
{
	if (line->next_frame + recursion.folded == stack->depth && stack->end != STACK_COMPLETE)
		buffer_add_text(out, "at least ");
	buffer_printf(out, "%zu more frames repeat ", recursion.folded);
	if (recursion.period == 1)
		buffer_add_text(out, "this one");
	else
		buffer_printf(out, "the last %zu", recursion.period);
}
