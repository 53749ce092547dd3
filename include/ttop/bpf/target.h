/* Tells a BPF program that includes src/bpf/program/target.h which tasks to trace. */
#pragma once

#include <ttop/bpf/target_rules.h>
#include <ttop/engine/for_sources.h>

struct bpf_map;

struct bpf_target {
	struct engine *engine;
	struct target_rules *rules;
	struct bpf_map *roles, *comm_matches, *cgroup_matches;
};

#define BPF_TARGET_OF(engine, skeleton)                                                 \
	((struct bpf_target){ engine, &(skeleton)->bss->target, (skeleton)->maps.roles, \
			      (skeleton)->maps.comm_matches, (skeleton)->maps.cgroup_matches })

/* Before loading. */
void bpf_target_configure(struct bpf_target *bpf);
/* Names the target's tasks to the program. Repeat it once the program follows forks. */
int bpf_target_add_tasks(struct bpf_target *bpf, struct error *err);
/* Tells the program whether @task's comm and cgroup, given as it sent them, match. In capture. */
void bpf_target_add_match(struct bpf_target *bpf, const struct task *task, const char comm[16],
			  uint64_t cgroup);
