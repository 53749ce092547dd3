/* The user-space side of bpf/syscalls.bpf.c. */
#pragma once

#include <ttop/engine/perf_channel.h>

#include "src/sources/syscalls/source.h"
/* It needs the types of record.h. */
#include "src/sources/syscalls/bpf/syscalls.skel.h"

struct cpu_progress {
	uint64_t handled_bytes;
	uint32_t lost;
};

struct bpf_backend {
	struct backend backend;
	struct syscalls *syscalls;
	struct syscalls_bpf *skeleton;
	struct perf_channel *channel;
	struct perf_watch *output;

	int cpu_count;
	volatile struct cpu_state *cpus; /* shared with the program */
	struct cpu_progress *progress;
	uint64_t routine_hidden, skipped_runs, lost_when_tallied, next_check_ns;
};

/* bpf_load.c */

/* Sets the skeleton and maps the CPUs' states. After a failure the skeleton may be set. */
int bpf_load(struct bpf_backend *bpf, struct error *err);
/* Explains the errno @cause of a step such as "attach". Returns -1. */
int bpf_refuse(struct error *err, const char *step, int cause);

/* bpf_target.c */

/* Before loading. */
void bpf_target_configure(struct bpf_backend *bpf);
/* Names the target's tasks to the program. Repeat it once that follows forks. */
int bpf_target_add_tasks(struct bpf_backend *bpf, struct error *err);
/* Tells the program whether a record's comm and cgroup are wanted. Needs the capture lock. */
void bpf_target_judge(struct bpf_backend *bpf, const struct record *record,
		      const struct task *task);

/*
 * bpf_tallies.c: gives the counts of unsent calls to the lost calls or, with -s and only once, to
 * the totals. Returns their sum. Needs the capture lock.
 */
uint64_t bpf_tallies_read(struct bpf_backend *bpf);

/* bpf_types.c: writes the kernel's BTF for the structures that @object uses. -1 sets errno. */
int bpf_types_write(const struct bpf_object *object, int fd);

/* bpf_learn.c: adds the calls that the running kernel has and the build lacks. */
void bpf_learn_syscalls(struct bpf_backend *bpf);
