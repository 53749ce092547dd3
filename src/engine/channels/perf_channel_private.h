#pragma once

#include <ttop/base/map.h>
#include <ttop/engine/capture.h>
#include <ttop/engine/current_target.h>
#include <ttop/engine/notices.h>
#include <ttop/engine/options.h>
#include <ttop/engine/perf_channel.h>
#include <ttop/engine/reattach.h>

#include "src/engine/engine_private.h"
#include "src/engine/loop.h"

struct cpu_ring {
	struct stream stream; /* its descriptor is a dummy event that owns the ring */
	struct perf_channel *channel;
	struct perf_ring *ring; /* NULL for a CPU that is not covered */
	int cpu;
	uint64_t last_time_ns;
	bool may_have_lost; /* it may have overflowed since losses were last counted */
	/* It had no room for another record, and nothing has been written since it was drained. */
	bool was_full, is_drained;
	uint16_t largest_record;
	/* The kernel reports losses twice: in records, and in each event's counter. */
	uint64_t lost_by_records, lost_by_closed_watches, lost_reported;
};

struct watch_fd {
	int fd, cpu;
	uint64_t id;
};

struct uprobe_anchor {
	pid_t pid;
	int fd; /* -1 if it could not be opened */
};

struct perf_watch {
	struct perf_channel *channel;
	struct perf_event_attr attr;
	void *tag;
	char *filter, *what;
	int program_holder; /* see perf_watch_run_program(); -1 for none */
	int bpf_program;
	bool opens_at_exec; /* the kernel enables new descriptors, at the command's exec */
	VECTOR(struct watch_fd) fds;
	size_t first_reopened; /* those from here on are for threads that the kernel had detached */
	size_t latest_reopened; /* where those of the last reopening begin */
	/*
	 * A thread born while attaching can have two events. Only the first to report it is used.
	 */
	bool may_duplicate;
	struct map chosen_fds;
	bool is_uprobe;
	VECTOR(struct uprobe_anchor) anchors;
};

struct perf_channel {
	struct engine *engine;
	struct perf_channel_options options;
	size_t ring_bytes;
	struct cpu_ring *rings; /* by CPU number */
	int ring_count;
	VECTOR(struct perf_watch *) watches;
	struct map watches_by_id;
	bool told_of_cgroups;
	struct perf_watch *swap_guard;	/* NULL until there is a uprobe on tasks */
	struct task_events task_events; /* registered with the first watch on tasks */
};

/* The samples that @watch could not write on @cpu. */
uint64_t perf_watch_lost(const struct perf_watch *watch, int cpu);
bool perf_watch_is_duplicate(struct perf_watch *watch, const struct perf_sample *sample);
