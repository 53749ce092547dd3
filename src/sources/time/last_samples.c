#include "last_samples.h"

/* A thread stays here if the record of its end is lost. */
#define MAX_THREADS 65536

static void put_stack(void *stack)
{
	shared_put((const struct stack *)stack);
}

void last_samples_clear(struct last_samples *samples)
{
	map_free(&samples->stacks, put_stack);
}

void last_samples_set(struct last_samples *samples, pid_t tid, const struct stack *stack)
{
	if (samples->stacks.count == MAX_THREADS)
		last_samples_clear(samples);
	put_stack(stack ? map_put(&samples->stacks, tid, (void *)shared_get(stack)) :
			  map_remove(&samples->stacks, tid));
}

const struct stack *last_samples_get(const struct last_samples *samples, pid_t tid)
{
	return map_get(&samples->stacks, tid);
}
