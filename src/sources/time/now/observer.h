/* One look after another at the threads as they are, through /proc. A look can hang. */
#pragma once

#include <ttop/process/target.h>

#include "thread_status.h"

#define MAX_OBSERVED_THREADS 4096

/* Whoever runs observer_look() has all of it meanwhile, but for @reading. */
struct observer {
	struct shared shared;

	/* What to look at. */
	struct target target;
	struct id_list tids; /* unless that is the whole system */
	bool wants_stacks, is_last;
	struct id_list avoided; /* processes whose memory and files are left alone */

	/* What was seen: the traced threads, and then those that they wait for. */
	struct waiters threads;
	size_t left_out;
	uint64_t looks, cost_ns;
	_Atomic pid_t reading;

	struct survey *survey;
	struct register_reader registers;
	struct kernel_stacks *kernel_stacks;
};

struct observer *observer_alloc(const struct target *target);
void observer_look(void *observer);
/* Frees the copies of the stacks, once they have been unwound. */
void observer_drop_stacks(struct observer *observer);
