/*
 * The stack of each thread's latest sample. It also stands for the time on a CPU that is left when
 * the thread or the trace ends, which is much of a short process's time. In capture.
 */
#pragma once

#include <sys/types.h>
#include <ttop/base/map.h>
#include <ttop/callchain/stack.h>

/* A zeroed one is empty. */
struct last_samples {
	struct map stacks; /* by tid */
};

/* A NULL @stack forgets the thread. */
void last_samples_set(struct last_samples *samples, pid_t tid, const struct stack *stack);
/* NULL if there is none. Valid until the thread's next last_samples_set(). */
const struct stack *last_samples_get(const struct last_samples *samples, pid_t tid);
void last_samples_clear(struct last_samples *samples);
