/* The function in which a thread spends most of its time on a CPU. */
#pragma once

#include <ttop/callchain/stack.h>

#include "time_shares.h"

struct hot_function {
	const struct event *example;
	struct stack_line line;
	uint64_t ns;
};

/* False if the time is spread over many. */
bool hot_function_find(struct hot_function *found, const struct thread_time *thread);
