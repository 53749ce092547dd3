/* Calls counted by syscall, errno and process. */
#pragma once

#include <ttop/aggregate/groups.h>
#include <ttop/process/task.h>

#include "record.h"

struct errno_count {
	int error;
	uint64_t count;
};

/* The group counts the calls and sums their durations. */
struct total {
	struct group group;
	char name[40]; /* a syscall, or a process's comm */
	pid_t pid;
	uint64_t errors, max_ns;
	uint64_t calls_when_named;
	VECTOR(struct errno_count) errnos;
};

/* A zeroed one is empty. */
struct call_totals {
	struct groups by_name, by_pid;
};

static inline struct total *total_of(struct group *group)
{
	return container_of(group, struct total, group);
}

/* Beyond a bound, new processes count under pid 0. A restart code is no error. */
void totals_add(struct call_totals *totals, const char *name, pid_t pid, int error,
		const struct call_counts *counts);
void totals_free(struct call_totals *totals);
/* Puts the longest total time first. */
void totals_sort(struct groups *groups);
