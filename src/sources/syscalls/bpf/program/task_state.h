/* What the program remembers of each task. */
#pragma once

#include "builder.h"
#include "src/bpf/program/target.h"

#define COMMAND_LINE_BYTES 2048
#define STACK_ACCOUNTS 16

enum phase {
	PHASE_UNSEEN,
	PHASE_INSIDE,
	PHASE_OUTSIDE,
};

struct task_state {
	__u64 entry_ns;
	struct task_target target;
	__s32 number;
	__u8 phase;
	bool compat, entry_sent;
	bool detached;	       /* it or an ancestor lost its perf events at an exec */
	bool has_landlock;     /* it or an ancestor has restricted itself */
	bool output_is_errors; /* it has made descriptor 1 a copy of 2 */
	__u8 searches;	       /* successful path calls that may still end a search */
	__u8 retries;	       /* successes of @failed_number that may still be its retry */
	__s32 failed_number;
	__u32 crowded_records; /* records since the ring was last seen with room */
	__u32 kernel_tid;      /* when the next two were looked up; an exec can change it */
	__u32 pid, tid;	       /* in ttop's namespace */
	__u32 asked_fd;	       /* of its last request on UDP or Unix, plus 1 */
	__u64 stacks_earned_until_ns[STACK_ACCOUNTS]; /* for io_uring, by opcode */
	__u64 sampled_ns;			      /* when its descriptors were last sampled */
	__u64 described;			      /* the identity that user space knows */
};

struct {
	__uint(type, BPF_MAP_TYPE_TASK_STORAGE);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__type(key, int);
	__type(value, struct task_state);
} states SEC(".maps");

static __always_inline struct task_state *state_of_current(struct task_struct *task)
{
	struct task_state *state =
		bpf_task_storage_get(&states, task, NULL, BPF_LOCAL_STORAGE_GET_F_CREATE);

	if (state)
		refresh_role(&state->target);
	return state;
}

/* Changes with the credentials and the program. An address alone could be used again. */
static __always_inline __u64 identity_of(struct task_struct *task)
{
	const struct cred *cred = task->cred;
	/* The verifier takes the difference of two pointers for a number, but not a pointer. */
	__u64 address = (const char *)cred - (const char *)task;

	barrier_var(address);
	return address + ((__u64)cred->fsuid.val << 32) + ((__u64)cred->euid.val << 12) +
	       (task->self_exec_id << 52);
}

__noinline int add_command_line(struct record_builder *builder, __u64 start, __u64 end)
{
	__u64 size = end - start;
	char last = 0;

	if (!builder)
		return 0;
	/* A title that is longer than the arguments goes on into the environment. */
	if (!bpf_probe_read_user(&last, 1, (void *)end - 1) && last)
		size = bpf_probe_read_user_str(buffer_end(&builder->out), COMMAND_LINE_BYTES,
					       (void *)start);
	return add_memory(builder, ITEM_OF(ITEM_COMMAND_LINE, 0), start, size, COMMAND_LINE_BYTES);
}

__noinline int add_identity(struct record_builder *builder)
{
	struct task_struct *task = bpf_get_current_task_btf();
	const struct cred *cred = task->cred;
	struct group_info *groups = cred->group_info;
	struct record_credentials *out;
	struct mm_struct *mm = task->mm;
	__u64 group_bytes;

	if (!builder)
		return 0;
	item_begin(builder, ITEM_CREDENTIALS, 0);
	out = buffer_end(&builder->out);
	bpf_core_read(&out->capabilities, sizeof(out->capabilities), &cred->cap_effective);
	out->uid = cred->uid.val;
	out->euid = cred->euid.val;
	out->fsuid = cred->fsuid.val;
	out->fsgid = cred->fsgid.val;
	out->group_count = groups->ngroups;
	group_bytes = at_most((__u64)out->group_count * 4, sizeof(out->groups));
	bpf_core_read(out->groups, group_bytes, &groups->gid);
	builder->out.used += __builtin_offsetof(struct record_credentials, groups) + group_bytes;
	item_end(builder, 0);
	return add_command_line(builder, mm->arg_start, mm->arg_end);
}
