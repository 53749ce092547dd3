/* Which tasks are traced, and what is remembered of each. */
#pragma once

#include "draft.h"

#define PID_NAMESPACE_LEVELS 33
#define COMMAND_LINE_BYTES 2048

enum phase {
	PHASE_UNSEEN,
	PHASE_INSIDE,
	PHASE_OUTSIDE,
};

struct task_state {
	__u64 entry_ns;
	__u32 generation;
	__s32 number;
	__u8 role, phase;
	bool compat, entry_sent;
	__u8 searches;	 /* successful path calls that may still end a search */
	__u32 pressed;	 /* records since the ring was last seen with room */
	__u32 pid;	 /* in ttop's namespace */
	__u64 described; /* the identity that user space knows */
};

struct target_rules target;

struct {
	__uint(type, BPF_MAP_TYPE_TASK_STORAGE);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__type(key, int);
	__type(value, struct task_state);
} states SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(max_entries, 1); /* set before loading */
	__type(key, __u32);
	__type(value, __u8);
} roles SEC(".maps");

/* User space judges each comm and cgroup that it is sent, and leaves its verdict in these. */
struct {
	__uint(type, BPF_MAP_TYPE_LRU_HASH);
	__uint(max_entries, 1);
	__type(key, char[16]);
	__type(value, bool);
} comm_verdicts SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_LRU_HASH);
	__uint(max_entries, 1);
	__type(key, __u64);
	__type(value, bool);
} cgroup_verdicts SEC(".maps");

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

__noinline int judge_current(struct task_state *state)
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

static __always_inline struct task_state *state_of_current(struct task_struct *task)
{
	struct task_state *state =
		bpf_task_storage_get(&states, task, NULL, BPF_LOCAL_STORAGE_GET_F_CREATE);

	if (state && state->generation != target.generation)
		judge_current(state);
	return state;
}

enum verdict {
	VERDICT_NO,
	VERDICT_YES,
	VERDICT_UNKNOWN,
};

/* Applies -u, --comm and --cgroup to the current task. */
__noinline int narrowing_verdict(void)
{
	__u32 uid = bpf_get_current_task_btf()->cred->euid.val, i = 0;
	enum verdict verdict = VERDICT_YES;
	const bool *known;

	if (target.uid_count) {
		while (i < KERNEL_UIDS && target.uids[i] != uid)
			i++;
		if (i >= target.uid_count)
			return VERDICT_NO;
	}
	if (target.by_comm) {
		char comm[16] = {};

		bpf_get_current_comm(comm, sizeof(comm));
		known = bpf_map_lookup_elem(&comm_verdicts, comm);
		if (known && !*known)
			return VERDICT_NO;
		verdict = known ? verdict : VERDICT_UNKNOWN;
	}
	if (target.by_cgroup) {
		__u64 cgroup = bpf_get_current_cgroup_id();

		known = bpf_map_lookup_elem(&cgroup_verdicts, &cgroup);
		if (known && !*known)
			return VERDICT_NO;
		verdict = known ? verdict : VERDICT_UNKNOWN;
	}
	return verdict;
}

/* Changes with the credentials and the program. An address alone could be used again. */
static __always_inline __u64 identity_of(struct task_struct *task)
{
	const struct cred *cred = task->cred;
	__u64 address = 0;

	bpf_core_read(&address, sizeof(address), &task->cred);
	return address + ((__u64)cred->fsuid.val << 32) + ((__u64)cred->euid.val << 12) +
	       (task->self_exec_id << 52);
}

__noinline int add_identity(struct draft *draft)
{
	struct task_struct *task = bpf_get_current_task_btf();
	const struct cred *cred = task->cred;
	struct group_info *groups = cred->group_info;
	struct record_credentials *out;
	struct mm_struct *mm = task->mm;
	__u64 group_bytes;

	if (!draft)
		return 0;
	item_begin(draft, ITEM_CREDENTIALS, 0);
	out = draft_end(draft);
	bpf_core_read(&out->capabilities, sizeof(out->capabilities), &cred->cap_effective);
	out->uid = cred->uid.val;
	out->euid = cred->euid.val;
	out->fsuid = cred->fsuid.val;
	out->fsgid = cred->fsgid.val;
	out->group_count = groups->ngroups;
	group_bytes = at_most((__u64)out->group_count * 4, sizeof(out->groups));
	bpf_core_read(out->groups, group_bytes, &groups->gid);
	draft->used += __builtin_offsetof(struct record_credentials, groups) + group_bytes;
	item_end(draft, 0);
	return add_memory(draft, ITEM_OF(ITEM_COMMAND_LINE, 0), mm->arg_start,
			  mm->arg_end - mm->arg_start, COMMAND_LINE_BYTES);
}
