/* Calls counted by syscall, errno and process. */
#pragma once

#include <ttop/base/map.h>
#include <ttop/base/vector.h>
#include <ttop/process/task.h>

#include "record.h"

struct errno_count {
	int error;
	uint64_t count;
};

struct total {
	char name[40]; /* a syscall, or a process's comm */
	pid_t pid;
	uint64_t calls, errors, total_ns, max_ns;
	uint64_t calls_when_named;
	VECTOR(struct errno_count) errnos;
};

/* A zeroed one is empty. */
struct call_totals {
	struct map by_name, by_pid;
};

struct total_list {
	VECTOR_FIELDS(struct total *);
};

/* Beyond a bound, new processes count under pid 0. A restart code is no error. */
void totals_add(struct call_totals *totals, const char *name, pid_t pid, int error,
		const struct tally *tally);
void totals_free(struct call_totals *totals);
/* Lists one of the maps with the longest total time first. */
void totals_list(const struct map *map, struct total_list *list);
