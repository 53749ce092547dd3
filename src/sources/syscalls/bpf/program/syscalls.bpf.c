/* Decides in the kernel which syscalls, signals and exits are wanted, and sends those. */
#include <linux/errno.h>

#include "detached.h"
#include "pending.h"
#include "socket_calls.h"
#include "uring.h"

/* A search may be ended by any of the next few path calls that succeed. */
#define SEARCH_SUCCESSES 3
#define RETRY_SUCCESSES 2

/* For a process that is about to end: its exit will show the command line. */
static __always_inline int send_identity(void *context, const struct task_state *state)
{
	struct pending_record identity = { { .kind = RECORD_IDENTITY }, .present = true };

	if (!want_causes || !rules.exits || !state || state->target.role != TASK_MEMBER ||
	    state->described == identity_of(bpf_get_current_task_btf()))
		return 0;
	return queue_and_send(context, &identity, state->target.pid);
}

SEC("raw_tp/sys_enter")
int call_enters(__u64 *context)
{
	struct task_struct *task = bpf_get_current_task_btf();
	bool compat = in_compat_call(task);
	int number = (int)context[1];
	__u16 flags = plan_of(compat, number)->flags;
	struct task_state *state;

	if (!(flags & PLAN_NOTE_ENTRY))
		return 0;
	state = state_of_current(task);
	if (!state || (state->target.role != TASK_MEMBER &&
		       !(state->target.role == TASK_WAITING && flags & PLAN_EXECUTES)))
		return 0;
	state->phase = PHASE_INSIDE;
	state->number = number;
	state->compat = compat;
	state->entry_sent = false;
	state->entry_ns = bpf_ktime_get_ns();
	if (!(flags & PLAN_SEND_ENTRY))
		return flags & PLAN_NEVER_RETURNS ? send_identity(context, state) : 0;

	struct pending_record entry = { { .kind = RECORD_ENTRY, .flags = compat },
					.present = true };

	entry.head.number = number;
	entry.head.entry_ns = state->entry_ns;
	if (flags & PLAN_NEVER_RETURNS) {
		entry.head.kind = RECORD_CALL;
		entry.head.flags |= RECORD_NO_RESULT;
	}
	call_arguments(registers_of(task), compat, entry.head.args);
	return queue_and_send(context, &entry, state->target.pid);
}

/* Fills in the record of the call that is returning, but for its arguments. */
static __always_inline int match_entry(struct record *head, struct task_state *state, int filtered)
{
	/* A sigreturn loses its number, and an exec may change the ABI. */
	if (state->phase == PHASE_INSIDE &&
	    (head->number == -1 || (plan_of_record(head)->flags & PLAN_EXECUTES && !head->result) ||
	     (EXEC_KEEPS_NUMBER && head->number == state->number))) {
		head->number = state->number;
		head->flags = state->compat;
	} else if (head->number == -1 && head->result != -ENOSYS) {
		return 0;
	}
	if (state->phase == PHASE_INSIDE && state->number == head->number) {
		head->flags |= RECORD_TIMED | (state->entry_sent ? RECORD_HAS_ENTRY : 0);
		head->entry_ns = state->entry_ns;
		head->duration_ns = bpf_ktime_get_ns() - state->entry_ns;
	} else if (state->phase == PHASE_UNSEEN || !filtered) {
		head->flags |= RECORD_CONTINUED;
	}
	state->phase = PHASE_OUTSIDE;
	return 1;
}

/* Sets the kind of the record. Returns its errno, or -1 if it is not wanted. */
__noinline int classify(struct record *head, struct task_state *state)
{
	const struct call_plan *plan;
	__u32 error;

	if (!head || !state)
		return -1;
	plan = plan_of_record(head);
	error = plan_errno(plan, head->args[1], head->result);
	if (!(plan->flags & PLAN_SELECTED) || (plan->flags & PLAN_FORKS && !head->result))
		return -1;
	if (plan->flags & PLAN_CONNECT && error == EINPROGRESS)
		remember_connect(head);
	if (error ? errno_set_has(&rules.errnos, error) : plan->flags & PLAN_SEND_SUCCESS) {
		if (error == ENOENT)
			state->searches = SEARCH_SUCCESSES;
		if (error && plan->flags & PLAN_SEARCHES &&
		    !plan_is_routine(plan, head->args[1], error)) {
			state->failed_number = head->number;
			state->retries = error == ENOENT && !(plan->flags & PLAN_CONNECT) ?
						 0 :
						 RETRY_SUCCESSES;
		}
		return head->duration_ns >= rules.min_duration_ns ? error : -1;
	}
	if (error || !(plan->flags & PLAN_SEARCHES))
		return -1;
	if (state->retries && state->failed_number == head->number) {
		state->retries--;
		head->flags |= RECORD_RETRIED;
	} else if (state->searches) {
		state->searches--;
	} else {
		return -1;
	}
	head->kind = RECORD_FOUND;
	return 0;
}

/* Adds the connect whose failure the pending getsockopt() has fetched, if there is one. */
__noinline int queue_failed_connect(void)
{
	struct record_builder *builder = this_builder();
	struct pending_record *connect;

	if (!builder)
		return 0;
	connect = &builder->pending[1];
	connect->head = builder->pending[0].head;
	connect->error = become_failed_connect(&connect->head);
	connect->present = connect->error && errno_set_has(&rules.errnos, connect->error) &&
			   connect->head.duration_ns >= rules.min_duration_ns;
	return 0;
}

/* Returns whether a record is pending. */
__noinline int finish_call(struct task_state *state, __s64 result, int filtered)
{
	struct task_struct *task = bpf_get_current_task_btf();
	const struct pt_regs *regs = registers_of(task);
	bool compat = in_compat_call(task), asks_socket;
	struct pending_record call = { { .flags = compat, .number = call_number(regs) } };
	int error;

	call.head.result = compat ? (__s32)result : result;
	call_arguments(regs, compat, call.head.args);
	if (!state || !match_entry(&call.head, state, filtered))
		return false;
	error = classify(&call.head, state);
	call.present = error >= 0;
	call.error = error;
	asks_socket = plan_of_record(&call.head)->flags & PLAN_GETSOCKOPT && !call.head.result;
	if (!(call.present || asks_socket) || !queue_record(&call, state->target.pid))
		return false;
	if (asks_socket)
		queue_failed_connect();
	return true;
}

static __always_inline __u16 flags_on_return(bool compat, int number, __u64 result)
{
	__u16 native = EXEC_KEEPS_NUMBER && compat && !result ? plan_of(false, number)->flags : 0;

	return plan_of(compat, number)->flags | (native & PLAN_EXECUTES ? native : 0);
}

/* Returns whether a record is pending. */
__noinline int queue_message(int number, __u32 result)
{
	struct pending_record message = { { .kind = RECORD_MESSAGE }, .present = true };
	struct task_state *state;

	message.head.number = number;
	message.head.result = result;
	state = bpf_task_storage_get(&states, bpf_get_current_task_btf(), NULL, 0);
	if (!state || state->target.role != TASK_MEMBER || !take_message(&message.head))
		return false;
	state->phase = PHASE_OUTSIDE;
	return queue_record(&message, state->target.pid);
}

SEC("raw_tp/sys_exit")
int call_returns(__u64 *context)
{
	struct task_struct *task = bpf_get_current_task_btf();
	int number = call_number(registers_of(task));
	__u16 flags = flags_on_return(in_compat_call(task), number, context[1]);
	bool failed = (__u32)context[1] >= (__u32)-HIGHEST_ERRNO;
	bool matters =
		flags & PLAN_SEE_SUCCESS || (failed && flags & PLAN_SELECTED) || number == -1;
	/* A call that seccomp denies has no entry, and must not be given an earlier call's. */
	bool filtered = bpf_core_field_exists(task->seccomp.mode) && task->seccomp.mode;
	struct task_state *state;

	if (flags & PLAN_MMAP && !failed)
		send_mapping_if_detached(task, context[1]);
	if (want_causes && rules.exits && (__s64)context[1] > 0 && is_output_call(number) &&
	    !in_compat_call(task))
		follow_output(number, context[1]);
	if (want_causes && rules.exits && !matters && (__s64)context[1] > 0 &&
	    is_message_call(number) && !in_compat_call(task) && queue_message(number, context[1]))
		bpf_tail_call(context, &sender, 0);
	if (!matters && !filtered)
		return 0;
	state = state_of_current(task);
	if (!state)
		return 0;
	if (state->target.role == TASK_WAITING && flags & PLAN_EXECUTES && !failed)
		state->target.role = TASK_MEMBER;
	if (matters && state->target.role == TASK_MEMBER &&
	    finish_call(state, context[1], filtered))
		bpf_tail_call(context, &sender, 0);
	state->phase = PHASE_OUTSIDE;
	return 0;
}

SEC("tp_btf/sched_process_fork")
int task_forks(__u64 *context)
{
	struct task_state *parent = state_of_current(bpf_get_current_task_btf()), *state;
	struct task_struct *child = (struct task_struct *)context[1];

	if (!parent || parent->target.role != TASK_MEMBER)
		return 0;
	state = bpf_task_storage_get(&states, child, NULL, BPF_LOCAL_STORAGE_GET_F_CREATE);
	if (!state)
		return 0;
	state->target.role = TASK_MEMBER;
	state->phase = PHASE_OUTSIDE;
	state->detached = parent->detached;
	state->has_landlock = parent->has_landlock;
	if (state->detached)
		send_fork(parent, child);
	return 0;
}

SEC("raw_tp/sched_process_exit")
int task_exits(__u64 *context)
{
	struct task_struct *task = bpf_get_current_task_btf();
	struct task_state *state = state_of_current(task);
	struct signal_struct *group = task->signal;
	struct pending_record end = { { .kind = RECORD_EXIT }, .present = true };

	if (!rules.exits || !state || state->target.role != TASK_MEMBER || group->live.counter)
		return 0;
	end.head.args[0] = task->exit_code;
	if (group->flags & SIGNAL_GROUP_EXIT)
		end.head.args[0] = BPF_CORE_READ(group, group_exit_code);
	if (!end.head.args[0] && rules.failing_only)
		end.head.flags = RECORD_QUIET;
	return queue_and_send(context, &end, state->target.pid);
}

SEC("raw_tp/signal_deliver")
int signal_arrives(__u64 *context)
{
	struct task_struct *task = bpf_get_current_task_btf();
	struct pending_record signal = { { .kind = RECORD_SIGNAL }, .present = true };
	__u64 *args = signal.head.args;
	struct task_state *state;
	struct {
		__s32 number, error, code;
		__u64 detail;
	} info;

	if (want_causes && task->signal->flags & SIGNAL_GROUP_EXIT && task == task->group_leader)
		return send_identity(context, state_of_current(task));
	/* A dying process kills its threads with SIGKILL, whatever the true cause was. */
	if (!rules.signals || task->signal->flags & SIGNAL_GROUP_EXIT)
		return 0;
	state = state_of_current(task);
	if (!state || state->target.role != TASK_MEMBER)
		return 0;
	bpf_probe_read_kernel(&info, sizeof(info), (void *)context[1]);
	args[0] = (__u32)context[0];
	args[1] = info.code;
	args[2] = info.detail;
	bpf_probe_read_kernel(&args[3], sizeof(args[3]), (void *)context[2]);
	if (rules.failing_only && !signal_is_fatal(args[0], args[3]))
		return 0;
	return queue_and_send(context, &signal, state->target.pid);
}

/* Run by user space: the number of the syscall whose tracefs "enable" file is open as args[0]. */
SEC("raw_tp")
int syscall_of_event(struct bpf_raw_tracepoint_args *context)
{
	struct file *file = file_of((int)context->args[0]);
	struct trace_event_file *event = BPF_CORE_READ(file, f_inode, i_private);
	struct syscall_metadata *metadata;

	if (!bpf_core_type_exists(struct syscall_metadata))
		return -1;
	metadata = BPF_CORE_READ(event, event_call, data);
	return metadata ? BPF_CORE_READ(metadata, syscall_nr) : -1;
}
