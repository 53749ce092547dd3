/* The user-space side of program/syscalls.bpf.c. */
#pragma once

#include <ttop/bpf/loader.h>
#include <ttop/bpf/shared_rings.h>
#include <ttop/bpf/target.h>

#include "src/sources/syscalls/backend.h"
#include "src/sources/syscalls/events/calls.h"
/* It needs the types of record.h. */
#include "src/sources/syscalls/bpf/program/syscalls.skel.h"

struct bpf_backend {
	struct backend backend;
	struct syscalls *syscalls;
	struct syscalls_bpf *skeleton;
	struct shared_rings *rings;
	struct bpf_target target;

	int cpu_count;
	volatile struct cpu_state *cpus; /* shared with the program */
	uint32_t *reported_lost;	 /* by CPU */
	uint64_t routine_hidden, skipped_runs, lost_when_counted, next_check_ns;
};

/*
 * unsent_calls.c: gives the counts of unsent calls to the lost calls or, with -s and only once, to
 * the totals. Returns their sum. In capture.
 */
uint64_t bpf_read_unsent_calls(struct bpf_backend *bpf);

/* new_calls.c: adds the calls that the running kernel has and the build lacks to the catalog. */
void bpf_add_new_calls(struct bpf_backend *bpf);

/* cause_programs.c: before loading, and after attaching the rest. The latter sets errno. */
void bpf_configure_causes(struct syscalls_bpf *skeleton, bool wanted);
int bpf_attach_cause_programs(struct syscalls_bpf *skeleton);
/* Before the older programs on the same tracepoints, which spares the kernel a grace period. */
void bpf_detach_cause_programs(struct syscalls_bpf *skeleton);
