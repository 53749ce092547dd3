/* The recent failures and complaints of each process that has not ended. */
#pragma once

#include <sys/types.h>
#include <ttop/base/map.h>
#include <ttop/base/vector.h>

#include "suspect.h"

#define MAX_LINEAGE 16

/* A process and its ancestors, nearest first. */
struct lineage {
	pid_t pids[MAX_LINEAGE];
	size_t count;
	bool is_cut;
};

struct lineage lineage_of(const struct task *task);
/* How many generations @pid is above the process; -1 if it is not among them. */
int lineage_find(const struct lineage *lineage, pid_t pid);

struct watched_process {
	pid_t pid;
	uint64_t last_ns;
	uint64_t turn; /* counts its failures, but for repeats and background ones */
	VECTOR(struct suspect) suspects;
	struct event *fatal_signal;
	char *complaint; /* its latest; not escaped */
	uint64_t complaint_ns;
	bool is_muted; /* that went to /dev/null */
};

/* A zeroed one is empty. */
struct watched_processes {
	struct map by_pid;
	size_t suspect_count;
	struct lineage common; /* the part that all of them share */
	bool has_common;
};

/* The event's process, which may push others out. */
struct watched_process *processes_get(struct watched_processes *all, const struct event *event);
void processes_remove(struct watched_processes *all, struct watched_process *process);
void processes_free(struct watched_processes *all);

void process_note_failure(struct watched_processes *all, struct watched_process *process,
			  const struct event *event);
void process_note_success(struct watched_process *process, const struct event *event);
/* @line is not escaped. */
void process_note_line(struct watched_process *process, const char *line, uint64_t time_ns);
