/* Which tasks are traced. User space fills in the rules and the maps with ttop/bpf/target.h. */
#pragma once

#include <ttop/bpf/target_rules.h>

#include "kernel.h"

#define PID_NAMESPACE_LEVELS 33

struct target_rules target;

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(max_entries, 1); /* set before loading */
	__type(key, __u32);
	__type(value, __u8);
} roles SEC(".maps");

/* The kernel has no globs or cgroup paths, so user space says here which names match. */
struct {
	__uint(type, BPF_MAP_TYPE_LRU_HASH);
	__uint(max_entries, 1);
	__type(key, char[16]);
	__type(value, bool);
} comm_matches SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_LRU_HASH);
	__uint(max_entries, 1);
	__type(key, __u64);
	__type(value, bool);
} cgroup_matches SEC(".maps");

/* The number of a struct pid at one level, if that is ttop's namespace; else 0. */
__noinline int pid_at_level(__u64 address, __u32 level)
{
	struct pid *pid = (struct pid *)address;
	struct upid *number = (void *)&pid->numbers + level * bpf_core_type_size(struct upid);

	if (level > BPF_CORE_READ(pid, level))
		return -1;
	if (BPF_CORE_READ(number, ns, ns.inum) != target.pid_namespace)
		return 0;
	return BPF_CORE_READ(number, nr);
}

__noinline int visible_pid(__u64 address)
{
	for (__u32 level = 0; level < PID_NAMESPACE_LEVELS; level++) {
		int number = pid_at_level(address, level);

		if (number)
			return number < 0 ? 0 : number;
	}
	return 0;
}

__noinline int look_up_role(struct task_target *state)
{
	struct task_struct *task = (struct task_struct *)bpf_get_current_task();
	__u32 tid, process;
	__u8 *role;

	if (!state)
		return 0;
	state->generation = target.generation;
	state->pid = visible_pid((__u64)BPF_CORE_READ(task, group_leader, thread_pid));
	if (!state->pid || BPF_CORE_READ(task, flags) & PF_KTHREAD)
		return 0;
	tid = visible_pid((__u64)BPF_CORE_READ(task, thread_pid));
	process = state->pid | ROLE_KEY_PROCESS;
	role = bpf_map_lookup_elem(&roles, &process) ?: bpf_map_lookup_elem(&roles, &tid);
	if (role) {
		state->role = *role;
		/* A later task with this number must not inherit the role. */
		bpf_map_delete_elem(&roles, &tid);
	} else if (target.system && state->role == TASK_OUTSIDER) {
		state->role = TASK_MEMBER;
	}
	return 0;
}

static __always_inline void refresh_role(struct task_target *state)
{
	if (state->generation != target.generation)
		look_up_role(state);
}

enum match {
	MATCH_NO,
	MATCH_YES,
	MATCH_UNKNOWN,
};

/* The name of the current thread, or of its process. @comm must be zeroed. */
static __always_inline void read_comm(char comm[16], bool of_process)
{
	if (of_process)
		bpf_core_read_str(comm, 16, &bpf_get_current_task_btf()->group_leader->comm);
	else
		bpf_get_current_comm(comm, 16);
}

static __always_inline bool target_has_filters(void)
{
	return target.uid_count || target.by_comm || target.by_cgroup;
}

/* Applies -u, --comm and --cgroup to the current task. */
__noinline int match_current_task(int by_process_name)
{
	__u32 uid = bpf_get_current_task_btf()->cred->euid.val, i = 0;
	enum match match = MATCH_YES;
	const bool *known;

	if (target.uid_count) {
		while (i < KERNEL_UIDS && target.uids[i] != uid)
			i++;
		if (i >= target.uid_count)
			return MATCH_NO;
	}
	if (target.by_comm) {
		char comm[16] = {};

		read_comm(comm, by_process_name);
		known = bpf_map_lookup_elem(&comm_matches, comm);
		if (known && !*known)
			return MATCH_NO;
		match = known ? match : MATCH_UNKNOWN;
	}
	if (target.by_cgroup) {
		__u64 cgroup = bpf_get_current_cgroup_id();

		known = bpf_map_lookup_elem(&cgroup_matches, &cgroup);
		if (known && !*known)
			return MATCH_NO;
		match = known ? match : MATCH_UNKNOWN;
	}
	return match;
}
