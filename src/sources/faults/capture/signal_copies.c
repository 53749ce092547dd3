#include "signal_copies.h"

#include <ttop/callchain/user_stack.h>

#include "stack_record.h"

/* Copies are left over from threads that another tool watches. */
#define WAITING_MAX 256

struct signal_copy {
	struct signal_details details;
	uint64_t resident_pages;
	struct user_stack user;
	struct buffer memory;
};

static void free_copy(void *item)
{
	struct signal_copy *copy = item;

	if (copy)
		buffer_free(&copy->memory);
	free(copy);
}

void signal_copies_add(struct signal_copies *copies, pid_t tid, const struct fault_step *step)
{
	struct signal_copy *copy = xnew(struct signal_copy);

	memcpy(&copy->details, step->details, sizeof(copy->details));
	copy->resident_pages = step->resident_pages;
	user_stack_keep(&copy->user, &copy->memory, &step->user);
	if (copies->by_thread.count == WAITING_MAX)
		map_free(&copies->by_thread, free_copy);
	free_copy(map_put(&copies->by_thread, (uint64_t)tid, copy));
}

void signal_copies_take(struct signal_copies *copies, pid_t tid, struct fault_step *step)
{
	struct signal_copy *copy = map_remove(&copies->by_thread, (uint64_t)tid);

	free_copy(copies->taken);
	copies->taken = copy;
	/* After a loss it may be that of an earlier signal. */
	if (!copy || memcmp(copy->user.registers.value, step->user.registers.value,
			    sizeof(step->user.registers.value)))
		return;
	step->user = copy->user;
	step->resident_pages = copy->resident_pages;
	step->details = &copy->details;
}

void signal_copies_free(struct signal_copies *copies)
{
	map_free(&copies->by_thread, free_copy);
	free_copy(copies->taken);
}
