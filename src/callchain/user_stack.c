#include <string.h>
#include <ttop/callchain/stack_copy.h>
#include <ttop/callchain/user_stack.h>

void user_stack_from_sample(struct user_stack *stack, const struct perf_sample *sample)
{
	registers_from_perf(&stack->registers, sample->registers_abi, sample->registers);
	stack->bytes = sample->stack;
	stack->size = sample->stack_size;
	stack->full = sample->stack_size && sample->stack_size == sample->stack_requested;
	stack->diverted_count = 0;
}

bool user_stack_from_copy(struct user_stack *stack, const void *copy, size_t size)
{
	struct stack_copy head;

	if (size < sizeof(head))
		return false;
	memcpy(&head, copy, sizeof(head));
	stack->bytes = (const char *)copy + sizeof(head);
	stack->size = head.size;
	stack->full = head.full;
	stack->diverted_count = 0;
	return stack->size <= size - sizeof(head);
}

void user_stack_keep(struct user_stack *kept, struct buffer *memory, const struct user_stack *stack)
{
	*kept = *stack;
	buffer_clear(memory);
	buffer_add(memory, stack->bytes, stack->size);
	kept->bytes = memory->data;
}
