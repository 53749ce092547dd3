/* The kernel's records in any layout that perf can ask for. */
#pragma once

#include "header.h"

/* The extents lie in the record. What it lacks is 0, or -1 for a task or CPU. */
struct recorded_sample {
	const struct recorded_attr *event;
	unsigned int mode; /* PERF_RECORD_MISC_USER and the like */
	uint64_t ip, time_ns, address, period, cgroup, registers_abi;
	pid_t pid, tid;
	int cpu;
	struct extent counts; /* of a group whose leader samples: see sample_next_count() */
	struct extent callchain, raw, registers, stack;
	bool stack_is_full;
};

/*
 * Of another record than a sample, it finds the event, the task, the CPU and the time. Returns what
 * is wrong with the record, or NULL.
 */
const char *sample_parse(struct recorded_sample *sample, const struct perf_header *header,
			 const struct raw_record *record);
/* Takes the next member's id, and its count so far. False after the last. */
bool sample_next_count(struct recorded_sample *sample, uint64_t *id, uint64_t *count);
