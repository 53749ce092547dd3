#include <string.h>
#include <ttop/callchain/python_copy.h>
#include <ttop/callchain/stack_copy.h>
#include <ttop/callchain/user_stack.h>

/* Anything larger is a pointer that happens to lie where the size would. */
#define ALTERNATE_STACK_MAX (1024 * MIB)

void user_stack_from_sample(struct user_stack *stack, const struct perf_sample *sample)
{
	registers_from_perf(&stack->registers, sample->registers_abi, sample->registers);
	stack->bytes = sample->stack;
	stack->size = sample->stack_size;
	stack->full = sample->stack_size && sample->stack_size == sample->stack_requested;
	stack->interrupted = (struct interrupted_stack){ 0 };
	stack->python = (struct python_stack){ 0 };
	stack->diverted_count = 0;
}

bool user_stack_from_copy(struct user_stack *stack, const void *copy, size_t size)
{
	struct stack_copy head;

	if (size < sizeof(head))
		return false;
	memcpy(&head, copy, sizeof(head));
	if ((size_t)head.python_size + head.size + head.interrupted_size > size - sizeof(head) ||
	    (head.python_size && head.python_size < sizeof(struct python_copy)))
		return false;
	stack->python =
		(struct python_stack){ (const char *)copy + sizeof(head), head.python_size, true };
	stack->bytes = (const char *)stack->python.bytes + head.python_size;
	stack->size = head.size;
	stack->full = head.full;
	stack->diverted_count = 0;
	stack->interrupted =
		(struct interrupted_stack){ head.interrupted_sp,
					    (const char *)stack->bytes + head.size,
					    head.interrupted_size, head.interrupted_full };
	return true;
}

/* Whether @head, at @address, can be the kernel's frame at the top of the stack that @sp is in. */
static bool tops_alternate_stack(const struct ucontext_head *head, uint64_t address, uint64_t sp)
{
	return !head->link && head->stack_start && head->stack_size <= ALTERNATE_STACK_MAX &&
	       sp - head->stack_start < head->stack_size &&
	       head->stack_start + head->stack_size - address < SIGNAL_FRAME_MAX;
}

uint64_t user_stack_find_interrupted(const struct user_stack *stack)
{
	uint64_t sp = registers_sp(&stack->registers);
	union {
		struct ucontext_head head;
		uint64_t words[UCONTEXT_SP + 1];
	} context;

	for (size_t at = -sp % UCONTEXT_ALIGNMENT; at + sizeof(context) <= stack->size;
	     at += UCONTEXT_ALIGNMENT) {
		memcpy(&context, (const char *)stack->bytes + at, sizeof(context));
		/* The frame of a nested signal leads to the alternate stack itself. */
		if (tops_alternate_stack(&context.head, sp + at, sp) &&
		    context.words[UCONTEXT_SP] - context.head.stack_start >=
			    context.head.stack_size)
			return context.words[UCONTEXT_SP];
	}
	return 0;
}

void user_stack_keep(struct user_stack *kept, struct buffer *memory, const struct user_stack *stack)
{
	*kept = *stack;
	buffer_clear(memory);
	buffer_add(memory, stack->bytes, stack->size);
	buffer_add(memory, stack->interrupted.bytes, stack->interrupted.size);
	buffer_add(memory, stack->python.bytes, stack->python.size);
	kept->python.bytes =
		stack->python.size ? memory->data + memory->length - stack->python.size : NULL;
	kept->bytes = memory->data;
	kept->interrupted.bytes = stack->interrupted.size ? memory->data + stack->size : NULL;
}
