/* Joins the completion of an io_uring operation to its submission. */
#pragma once

#include <linux/io_uring.h>

#include "pending.h"

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct io_ring_ctx {
	unsigned int flags, cached_sq_head, sq_entries;
	__u32 *sq_array;
	void *sq_sqes;
};

struct io_kiocb {
	struct file *file;
	__u8 opcode;
	struct {
		__u64 user_data;
		__s32 res;
	} cqe;
	struct io_ring_ctx *ctx;
};

#pragma clang attribute pop

/* From Linux 5.19. The verifier checks a global function even if nothing can call it. */
#define HAS_COMPLETION bpf_core_field_exists(((struct io_kiocb *)0)->cqe)
#define PF_IO_WORKER 0x10
/* Newer than some distributions' headers. */
#define RING_HAS_LARGE_ENTRIES (1U << 10)
#define RING_HAS_NO_ARRAY (1U << 16)

/*
 * Nobody knows at its submission whether an operation will fail, and to send every stack would slow
 * a busy server down. So a thread earns one for each interval, and can save some up.
 */
#define STACK_INTERVAL_NS 1000000
#define SAVED_STACKS 256

struct submission {
	__u64 user_data, start_ns;
	__u64 call_ns; /* when the call that submitted it began */
	__u64 args[CALL_ARGUMENTS];
	__u32 pid, tid;
	__u8 opcode;
	bool has_stack;
};

struct {
	__uint(type, BPF_MAP_TYPE_LRU_HASH);
	__uint(max_entries, 8192);
	__type(key, __u64);
	__type(value, struct submission);
} submissions SEC(".maps");

/* The kernel's own threads for a ring are born without a fork event, and act for their process. */
static __always_inline struct task_state *state_of_owner(struct task_struct *task)
{
	struct task_state *state = state_of_current(task);

	if (state && task->flags & PF_IO_WORKER)
		state = bpf_task_storage_get(&states, task->group_leader, NULL, 0);
	return state && state->target.role == TASK_MEMBER ? state : NULL;
}

static __always_inline bool earn_stack(__u64 *earned_until_ns, __u64 now_ns)
{
	if (now_ns - *earned_until_ns < STACK_INTERVAL_NS)
		return false;
	if (now_ns - *earned_until_ns > SAVED_STACKS * STACK_INTERVAL_NS)
		*earned_until_ns = now_ns - SAVED_STACKS * STACK_INTERVAL_NS;
	*earned_until_ns += STACK_INTERVAL_NS;
	return true;
}

/* If it returns true, the caller must call the sender. */
__noinline int queue_operation(const struct submission *submission, __u64 request, __u32 kind,
			       __u32 flags)
{
	struct io_kiocb *operation = (struct io_kiocb *)request;
	struct record_builder *builder = this_builder();
	bool completes = kind == RECORD_COMPLETION;

	if (!HAS_COMPLETION || !submission || !builder)
		return false;

	__s64 result = completes ? BPF_CORE_READ(operation, cqe.res) : 0;
	__u32 error = at_most(result < 0 ? -result : 0, HIGHEST_ERRNO);
	__u64 duration_ns = bpf_ktime_get_ns() - submission->start_ns;
	struct record *head = &builder->pending[0].head;

	if ((completes && duration_ns < rules.min_duration_ns) ||
	    (error && !errno_set_has(&rules.errnos, error)) ||
	    !queue_blank_record(kind, sizeof(builder->note.uring)))
		return false;
	head->flags = flags;
	head->number = submission->opcode;
	head->entry_ns = submission->start_ns;
	head->duration_ns = duration_ns;
	head->result = result;
	__builtin_memcpy(head->args, submission->args, sizeof(head->args));
	builder->pending[0].error = error;
	builder->note.uring = (struct uring_note){ request, submission->tid };
	/* The number may be an index into the ring's files, or closed by now. */
	builder->file = completes ? BPF_CORE_READ(operation, file) : NULL;
	if (completes)
		head->flags |= RECORD_TIMED | (builder->file ? 0 : RECORD_HAS_ENTRY);
	return true;
}

/* Returns whether a record is pending. */
__noinline int note_submission(__u64 request, __u64 entry)
{
	struct task_struct *task = bpf_get_current_task_btf();
	struct task_state *state = state_of_owner(task);
	bool is_polled = task->flags & PF_IO_WORKER;
	struct submission submission = {};
	struct io_uring_sqe start;

	if (!HAS_COMPLETION || !state || match_current_task(is_polled) == MATCH_NO ||
	    bpf_probe_read_kernel(&start, sizeof(start), (void *)entry) ||
	    start.opcode != BPF_CORE_READ((struct io_kiocb *)request, opcode) ||
	    start.user_data != BPF_CORE_READ((struct io_kiocb *)request, cqe.user_data))
		return false;

	const struct operation_plan *plan = operation_plan_of(start.opcode);
	bool has_name = plan->call.flags & PLAN_SEND_ENTRY;

	if (!(plan->call.flags & PLAN_SELECTED))
		return false;
	for (int i = 0; i < CALL_ARGUMENTS; i++)
		bpf_probe_read_kernel(&submission.args[i], at_most(plan->fields[i].size, 8),
				      (void *)entry + plan->fields[i].offset);
	submission.user_data = start.user_data;
	submission.opcode = start.opcode;
	submission.start_ns = bpf_ktime_get_ns();
	submission.call_ns = state->entry_ns;
	submission.pid = state->target.pid;
	submission.tid =
		is_polled ? submission.pid : visible_pid((__u64)BPF_CORE_READ(task, thread_pid));
	/* A flood of reads must not use up the stacks of the rarer operations. */
	submission.has_stack =
		want_stacks && !is_polled &&
		(!rules.failing_only ||
		 earn_stack(&state->stacks_earned_until_ns[start.opcode % STACK_ACCOUNTS],
			    submission.start_ns));
	bpf_map_update_elem(&submissions, &request, &submission, BPF_ANY);
	if (!has_name && !submission.has_stack && rules.failing_only)
		return false;
	return queue_operation(&submission, request, RECORD_SUBMISSION,
			       (submission.has_stack ? 0 : RECORD_NO_STACK) |
				       (start.flags & IOSQE_FIXED_FILE ? RECORD_HAS_ENTRY : 0));
}

/* The tracepoint does not pass the queue's entry, which is the one that the kernel took last. */
SEC("raw_tp")
int operation_is_submitted(__u64 *context)
{
	struct io_kiocb *request = (void *)context[0];

	if (!HAS_COMPLETION || !state_of_owner(bpf_get_current_task_btf()))
		return 0;

	struct io_ring_ctx *ring = BPF_CORE_READ(request, ctx);
	__u32 flags = BPF_CORE_READ(ring, flags);
	__u32 index =
		(BPF_CORE_READ(ring, cached_sq_head) - 1) & (BPF_CORE_READ(ring, sq_entries) - 1);
	__u64 size = sizeof(struct io_uring_sqe) << !!(flags & RING_HAS_LARGE_ENTRIES);

	if (!(flags & RING_HAS_NO_ARRAY))
		bpf_probe_read_kernel(&index, sizeof(index), BPF_CORE_READ(ring, sq_array) + index);
	if (note_submission(context[0], (__u64)BPF_CORE_READ(ring, sq_sqes) + index * size))
		bpf_tail_call(context, &sender, 0);
	return 0;
}

/* An entry that the kernel cannot prepare comes here instead, and then completes as any other. */
SEC("raw_tp")
int operation_is_refused(__u64 *context)
{
	if (note_submission(context[1], context[0]))
		bpf_tail_call(context, &sender, 0);
	return 0;
}

SEC("raw_tp")
int operation_completes(__u64 *context)
{
	struct task_struct *task = bpf_get_current_task_btf();
	__u64 key = context[1];
	struct io_kiocb *request = (void *)key;

	if (!HAS_COMPLETION)
		return 0;

	const struct submission *found = bpf_map_lookup_elem(&submissions, &key);

	if (!found)
		return 0;

	struct submission submission = *found;
	bool is_wanted = operation_plan_of(submission.opcode)->call.flags & PLAN_SEND_SUCCESS ||
			 BPF_CORE_READ(request, cqe.res) < 0;
	const struct task_state *state = is_wanted ? state_of_owner(task) : NULL;

	bpf_map_delete_elem(&submissions, &key);
	/* What a ring cancels when it is closed can complete in any task. */
	if (!state || state->target.pid != submission.pid || task->flags & PF_EXITING ||
	    submission.user_data != BPF_CORE_READ(request, cqe.user_data))
		return 0;

	/* During the call that submitted it, the present stack is the submitter's. */
	bool in_same_call = !(task->flags & PF_IO_WORKER) &&
			    state->entry_ns == submission.call_ns &&
			    state->number == call_number(registers_of(task));

	if (queue_operation(&submission, key, RECORD_COMPLETION,
			    in_same_call && !submission.has_stack ? 0 : RECORD_NO_STACK))
		bpf_tail_call(context, &sender, 0);
	return 0;
}
