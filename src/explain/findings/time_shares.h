/* What each thread's time went into, as far as that could be most of it. A zeroed one is empty. */
#pragma once

#include <ttop/base/map.h>
#include <ttop/base/vector.h>
#include <ttop/event/event.h>

/* The waits for one object, or the samples with one callchain. */
struct share {
	uint64_t ns, count;
	struct event *example; /* the longest */
};

struct thread_time {
	uint64_t total_ns; /* without the waits for a CPU, which say nothing of the program */
	uint64_t cpu_ns;
	struct share queued;	   /* those waits */
	uint64_t seen_in_look;	   /* the number of the latest look that had it, from 1 */
	bool was_ready;		   /* to run, in that look */
	bool serves;		   /* its event loop was seen to wait for clients */
	struct map waits, samples; /* of struct share */
};

struct time_shares {
	struct map threads; /* by tid */
	size_t share_count;
	uint64_t looks, first_ns, last_ns;
};

void time_shares_add(struct time_shares *shares, const struct event *event);
void time_shares_free(struct time_shares *shares);

static inline bool thread_time_goes_on(const struct time_shares *shares,
				       const struct thread_time *thread)
{
	return thread->seen_in_look && thread->seen_in_look >= shares->looks;
}
