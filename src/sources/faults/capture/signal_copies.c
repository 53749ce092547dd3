#include "signal_copies.h"

#include <ttop/callchain/user_stack.h>

/* Copies are left over from threads that another tool watches. */
#define WAITING_MAX 256

struct signal_copy {
	struct signal_details details;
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

void signal_copies_add(struct signal_copies *copies, const struct perf_sample *sample)
{
	const size_t used = sizeof(struct signal_details);
	struct signal_copy *copy;
	struct user_stack user;

	user_stack_from_sample(&user, sample);
	if (sample->raw_size < used ||
	    !user_stack_from_copy(&user, (const char *)sample->raw + used, sample->raw_size - used))
		return;
	copy = xnew(struct signal_copy);
	memcpy(&copy->details, sample->raw, used);
	user_stack_keep(&copy->user, &copy->memory, &user);
	if (copies->by_thread.count == WAITING_MAX)
		map_free(&copies->by_thread, free_copy);
	free_copy(map_put(&copies->by_thread, (uint64_t)sample->tid, copy));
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
	step->resident_pages = (uint64_t)MAX(copy->details.resident_pages, 0);
	step->details = &copy->details;
}

void signal_copies_free(struct signal_copies *copies)
{
	map_free(&copies->by_thread, free_copy);
	free_copy(copies->taken);
}
