/* The recent failures and complaints of each process. */
#pragma once

#include <sys/types.h>
#include <ttop/base/map.h>
#include <ttop/base/vector.h>

#include "suspect.h"

#define MAX_LINEAGE 16
#define KEPT_ENDED 32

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
	uint64_t first_ns, last_ns;
	uint64_t turn; /* counts its failures, but for repeats and background ones */
	VECTOR(struct suspect) suspects;
	struct event *fatal_signal;
	struct event *exit; /* it is kept a little longer, for failures that are noticed late */
	struct name_list complaints; /* its latest few; not escaped */
	uint64_t complaint_ns;
	bool is_muted; /* the last of them went to /dev/null */
};

/* A zeroed one is empty. */
struct watched_processes {
	struct map by_pid;
	size_t suspect_count;
	struct lineage common; /* the part that all of them share */
	bool has_common;
	pid_t ended[KEPT_ENDED];
	size_t ended_count;
};

/* The event's process, which may push others out. */
struct watched_process *processes_get(struct watched_processes *all, const struct event *event);
void processes_note_exit(struct watched_processes *all, struct watched_process *process,
			 const struct event *exit);
void processes_free(struct watched_processes *all);

struct suspect *process_note_failure(struct watched_processes *all, struct watched_process *process,
				     const struct event *event);
void process_note_success(struct watched_process *process, const struct event *event);
/* A connect is under way, maybe to the next address of a host. */
void process_note_attempt(struct watched_process *process, const struct event *event);
/* @line is not escaped. */
void process_note_line(struct watched_process *process, const char *line, uint64_t time_ns);
