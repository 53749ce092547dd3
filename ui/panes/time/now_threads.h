/* The threads of the latest look in a history, with those that do the same folded together. */
#pragma once

#include <ttop/base/map.h>
#include <ttop/event/filter.h>
#include <ttop/event/store.h>

struct thread_group {
	uint64_t key;
	VECTOR(const struct event *) threads; /* the most telling first */
	bool has_one_object;
};

/* A zeroed one is empty. */
struct now_threads {
	uint64_t searched; /* the history up to here has no later look */
	bool has_look;
	uint64_t left_out;
	size_t shown, deadlocked;
	struct map by_tid;		      /* its own copies of all, filtered or not */
	VECTOR(struct thread_group *) groups; /* the most telling first */
};

/* Returns whether there was a later look. */
bool now_threads_update(struct now_threads *now, const struct history *history,
			struct filter *filter);
void now_threads_free(struct now_threads *now);
