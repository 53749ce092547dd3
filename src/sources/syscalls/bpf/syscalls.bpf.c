/* Decides in the kernel which syscalls, signals and exits are wanted, and sends those. */
#include <linux/errno.h>

#include "arguments.h"
#include "send.h"

/* A search may be ended by any of the next few path calls that succeed. */
#define SEARCH_SUCCESSES 3
#define CONNECT_ADDRESS_BYTES 28

/* The kernel lends its tracing helpers only to programs under a licence that suits the GPL. */
char licence[] SEC("license") = "Dual MIT/GPL";

struct call_rules rules;

/* A non-blocking connect whose outcome the program has not fetched yet. */
struct connect {
	__u64 inode; /* tells it from an earlier socket at the same address */
	__u64 start_ns, end_ns;
	__u64 pointer;
	__u32 length;
	__s32 number;
	__u8 address[CONNECT_ADDRESS_BYTES];
};

struct {
	__uint(type, BPF_MAP_TYPE_LRU_HASH);
	__uint(max_entries, 8192);
	__type(key, __u64);
	__type(value, struct connect);
} connects SEC(".maps");

static __always_inline const struct call_plan *plan_of(bool compat, int number)
{
	return &rules.plans[at_most(compat, 1)][at_most((__u32)number, PLANNED_NUMBERS - 1)];
}

static __always_inline const struct call_plan *plan_of_record(const struct record *head)
{
	return plan_of(head->flags & RECORD_COMPAT, head->number);
}

static __always_inline void add_connect_address(struct draft *draft)
{
	struct sock *socket = socket_of(file_of((int)draft->head.args[0]));
	const struct connect *connect = bpf_map_lookup_elem(&connects, &socket);

	if (!connect)
		return;
	item_begin(draft, ITEM_MEMORY, 1);
	bpf_probe_read_kernel(draft_end(draft), sizeof(connect->address), connect->address);
	draft->used += at_most(connect->length, sizeof(connect->address));
	item_end(draft, 0);
	bpf_map_delete_elem(&connects, &socket);
}

__noinline int draft_fill(struct draft *draft, const struct record *head, __u32 error)
{
	const struct call_plan *plan;
	bool succeeded;

	if (!draft || !head)
		return 0;
	draft->head = *head;
	draft->used = sizeof(*head);
	if (head->kind == RECORD_SIGNAL || head->kind == RECORD_EXIT)
		return 0;
	plan = plan_of_record(head);
	succeeded = !error && head->kind != RECORD_ENTRY;
	if (head->flags & RECORD_DEFERRED)
		add_connect_address(draft);
	else if (plan->flags & PLAN_EXECUTES && succeeded)
		add_executed_path(draft, plan);
	else
		for (__u32 i = 0; i < CALL_ARGUMENTS; i++)
			add_planned_argument(draft, plan, i, succeeded);
	return 0;
}

/* An exec has a stack on entry and on failure, any other call when it returns. */
__noinline int has_stack(const struct record *head, const struct task_state *state)
{
	bool executes;

	if (!want_stacks || !head || !state || state->role != TASK_MEMBER)
		return false;
	executes = plan_of_record(head)->flags & PLAN_EXECUTES;
	if (head->kind == RECORD_CALL)
		return !executes || head->result;
	return head->kind == RECORD_ENTRY ? executes : head->kind == RECORD_SIGNAL;
}

/* Returns the room that there is for a record which passes the narrowing; -1 for any other. */
__noinline int admit(struct record *head, struct task_state *state, struct cpu_state *cpu,
		     __u32 error)
{
	enum verdict verdict = narrowing_verdict();

	if (!head || !state || !cpu || verdict == VERDICT_NO)
		return -1;
	if (verdict == VERDICT_UNKNOWN) {
		head->flags |= RECORD_UNJUDGED;
	} else if (errno_set_has(&rules.hidden, error) &&
		   plan_is_routine(plan_of_record(head), head->args[1], error)) {
		__sync_fetch_and_add(&cpu->routine_hidden, 1);
		return -1;
	} else if (rules.count_only && tally_call(head, state->pid, error, false)) {
		return -1;
	}
	return room_for(state, cpu);
}

static __always_inline void count_lost(struct cpu_state *cpu, const struct finding *finding,
				       __u32 pid)
{
	if (!finding->present)
		return;
	if (finding->head.kind == RECORD_CALL)
		tally_call(&finding->head, pid, finding->error, true);
	if (finding->head.kind != RECORD_ENTRY && finding->head.kind != RECORD_FOUND)
		__sync_fetch_and_add(&cpu->lost, 1);
}

static __always_inline void send_finding(void *context, struct cpu_state *cpu, struct draft *draft,
					 struct task_state *state, struct finding *finding)
{
	int room = admit(&finding->head, state, cpu, finding->error);
	bool with_stack;

	if (room < 0)
		return;
	if (room != ROOM_FOR_NOTHING) {
		draft_fill(draft, &finding->head, finding->error);
		with_stack = has_stack(&finding->head, state);
		if (with_stack && room != ROOM_FOR_STACK)
			draft->head.flags |= RECORD_STACK_SHED;
		if (draft_send(context, cpu, draft, state, with_stack && room == ROOM_FOR_STACK)) {
			state->entry_sent = finding->head.kind == RECORD_ENTRY;
			return;
		}
	}
	count_lost(cpu, finding, state->pid);
}

/* The other programs end in this one, so that the bulk of the code is verified only once. */
SEC("raw_tp")
int send_findings(void *context)
{
	struct task_state *state =
		bpf_task_storage_get(&states, bpf_get_current_task_btf(), NULL, 0);
	struct draft *draft = this_draft();
	struct cpu_state *cpu = this_cpu();

	if (!cpu || !draft)
		return 0;
#pragma nounroll
	for (int i = 0; i < 2 && state; i++)
		if (draft->findings[i].present)
			send_finding(context, cpu, draft, state, &draft->findings[i]);
	*(volatile __u32 *)&cpu->busy = 0;
	return 0;
}

struct {
	__uint(type, BPF_MAP_TYPE_PROG_ARRAY);
	__uint(max_entries, 1);
	__uint(key_size, sizeof(__u32));
	__array(values, int(void *));
} sender SEC(".maps") = { .values = { send_findings } };

/* Takes this CPU's draft for a finding. That fails if a preempted program has it. */
__noinline int post(const struct finding *finding, __u32 pid)
{
	struct draft *draft = this_draft();
	struct cpu_state *cpu = this_cpu();

	if (!finding || !cpu || !draft)
		return false;
	if (__sync_lock_test_and_set(&cpu->busy, 1)) {
		count_lost(cpu, finding, pid);
		return false;
	}
	draft->findings[0] = *finding;
	draft->findings[1].present = false;
	return true;
}

static __always_inline int report(void *context, const struct finding *finding, __u32 pid)
{
	if (post(finding, pid))
		bpf_tail_call(context, &sender, 0);
	return 0;
}

static __always_inline const struct pt_regs *registers_of(struct task_struct *task)
{
	return (const struct pt_regs *)bpf_task_pt_regs(task);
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
	if (!state ||
	    (state->role != TASK_MEMBER && !(state->role == TASK_WAITING && flags & PLAN_EXECUTES)))
		return 0;
	state->phase = PHASE_INSIDE;
	state->number = number;
	state->compat = compat;
	state->entry_sent = false;
	state->entry_ns = bpf_ktime_get_ns();
	if (!(flags & PLAN_SEND_ENTRY))
		return 0;

	struct finding entry = { { .kind = RECORD_ENTRY, .flags = compat }, .present = true };

	entry.head.number = number;
	entry.head.entry_ns = state->entry_ns;
	if (flags & PLAN_NEVER_RETURNS) {
		entry.head.kind = RECORD_CALL;
		entry.head.flags |= RECORD_NO_RESULT;
	}
	call_arguments(registers_of(task), compat, entry.head.args);
	return report(context, &entry, state->pid);
}

__noinline int remember_connect(const struct record *head)
{
	struct connect connect = {};
	struct sock *socket;
	struct file *file;

	if (!head || !(head->flags & RECORD_TIMED))
		return 0;
	file = file_of((int)head->args[0]);
	socket = socket_of(file);
	connect.inode = BPF_CORE_READ(file, f_inode, i_ino);
	connect.start_ns = head->entry_ns;
	connect.pointer = head->args[1];
	connect.length = head->args[2];
	connect.number = head->number;
	/* On loopback the answer comes before the call returns. */
	if (BPF_CORE_READ(socket, __sk_common.skc_state) != TCP_SYN_SENT)
		connect.end_ns = head->entry_ns + head->duration_ns;
	bpf_probe_read_user(connect.address, at_most(connect.length, sizeof(connect.address)),
			    (void *)connect.pointer);
	bpf_map_update_elem(&connects, &socket, &connect, BPF_ANY);
	return 0;
}

SEC("raw_tp/inet_sock_set_state")
int socket_changes(__u64 *context)
{
	__u64 socket = context[0];
	struct connect *connect;

	if ((int)context[1] != TCP_SYN_SENT)
		return 0;
	connect = bpf_map_lookup_elem(&connects, &socket);
	if (connect)
		connect->end_ns = bpf_ktime_get_ns();
	return 0;
}

/* Turns a getsockopt() that fetched a connect's failure into that connect. Returns its errno. */
__noinline int become_failed_connect(struct record *head)
{
	const struct connect *connect;
	struct sock *socket;
	struct file *file;
	__u32 error = 0;

	if (!head || (int)head->args[1] != SOL_SOCKET || (int)head->args[2] != SO_ERROR)
		return 0;
	bpf_probe_read_user(&error, sizeof(error), (void *)head->args[3]);
	file = file_of((int)head->args[0]);
	socket = socket_of(file);
	connect = bpf_map_lookup_elem(&connects, &socket);
	if (!connect || connect->inode != BPF_CORE_READ(file, f_inode, i_ino))
		return 0;
	if (!error || error > HIGHEST_ERRNO) {
		if (connect->end_ns)
			bpf_map_delete_elem(&connects, &socket);
		return 0;
	}
	head->flags = (head->flags & RECORD_COMPAT) | RECORD_TIMED | RECORD_DEFERRED;
	head->number = connect->number;
	head->args[1] = connect->pointer;
	head->args[2] = connect->length;
	head->result = -(__s64)error;
	head->duration_ns = (connect->end_ns ?: bpf_ktime_get_ns()) - connect->start_ns;
	return error;
}

/* Fills in the record of the call that is returning, but for its arguments. */
__noinline int match_entry(struct record *head, struct task_state *state, int filtered)
{
	if (!head || !state)
		return 0;
	/* A sigreturn loses its number, and an exec may change the ABI. */
	if (state->phase == PHASE_INSIDE &&
	    (head->number == -1 ||
	     (plan_of_record(head)->flags & PLAN_EXECUTES && !head->result))) {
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
		return head->duration_ns >= rules.min_duration_ns ? error : -1;
	}
	if (error || !(plan->flags & PLAN_SEARCHES) || !state->searches)
		return -1;
	state->searches--;
	head->kind = RECORD_FOUND;
	return 0;
}

/* Adds the connect whose failure the posted getsockopt() has fetched, if there is one. */
__noinline int post_failed_connect(void)
{
	struct draft *draft = this_draft();
	struct finding *connect;

	if (!draft)
		return 0;
	connect = &draft->findings[1];
	connect->head = draft->findings[0].head;
	connect->error = become_failed_connect(&connect->head);
	connect->present = connect->error && errno_set_has(&rules.errnos, connect->error) &&
			   connect->head.duration_ns >= rules.min_duration_ns;
	return 0;
}

/* Returns whether it has posted something. */
__noinline int finish_call(struct task_state *state, __s64 result, int filtered)
{
	struct task_struct *task = bpf_get_current_task_btf();
	const struct pt_regs *regs = registers_of(task);
	bool compat = in_compat_call(task), asks_socket;
	struct finding call = { { .flags = compat, .number = call_number(regs) } };
	int error;

	call.head.result = compat ? (__s32)result : result;
	call_arguments(regs, compat, call.head.args);
	if (!state || !match_entry(&call.head, state, filtered))
		return false;
	error = classify(&call.head, state);
	call.present = error >= 0;
	call.error = error;
	asks_socket = plan_of_record(&call.head)->flags & PLAN_GETSOCKOPT && !call.head.result;
	if (!(call.present || asks_socket) || !post(&call, state->pid))
		return false;
	if (asks_socket)
		post_failed_connect();
	return true;
}

SEC("raw_tp/sys_exit")
int call_returns(__u64 *context)
{
	struct task_struct *task = bpf_get_current_task_btf();
	int number = call_number(registers_of(task));
	__u16 flags = plan_of(in_compat_call(task), number)->flags;
	bool failed = (__u32)context[1] >= (__u32)-HIGHEST_ERRNO;
	bool matters =
		flags & PLAN_SEE_SUCCESS || (failed && flags & PLAN_SELECTED) || number == -1;
	/* A call that seccomp denies has no entry, and must not be given an earlier call's. */
	bool filtered = bpf_core_field_exists(task->seccomp.mode) && task->seccomp.mode;
	struct task_state *state;

	if (!matters && !filtered)
		return 0;
	state = state_of_current(task);
	if (!state)
		return 0;
	if (state->role == TASK_WAITING && flags & PLAN_EXECUTES && !failed)
		state->role = TASK_MEMBER;
	if (matters && state->role == TASK_MEMBER && finish_call(state, context[1], filtered))
		bpf_tail_call(context, &sender, 0);
	state->phase = PHASE_OUTSIDE;
	return 0;
}

SEC("tp_btf/sched_process_fork")
int task_forks(__u64 *context)
{
	struct task_state *state = state_of_current(bpf_get_current_task_btf());

	if (!state || state->role != TASK_MEMBER)
		return 0;
	state = bpf_task_storage_get(&states, (struct task_struct *)context[1], NULL,
				     BPF_LOCAL_STORAGE_GET_F_CREATE);
	if (state) {
		state->role = TASK_MEMBER;
		state->phase = PHASE_OUTSIDE;
	}
	return 0;
}

SEC("raw_tp/sched_process_exit")
int task_exits(__u64 *context)
{
	struct task_struct *task = bpf_get_current_task_btf();
	struct task_state *state = state_of_current(task);
	struct signal_struct *group = task->signal;
	struct finding end = { { .kind = RECORD_EXIT }, .present = true };

	if (!rules.exits || !state || state->role != TASK_MEMBER || group->live.counter)
		return 0;
	end.head.args[0] = task->exit_code;
	if (group->flags & SIGNAL_GROUP_EXIT)
		end.head.args[0] = BPF_CORE_READ(group, group_exit_code);
	return end.head.args[0] || !rules.failing_only ? report(context, &end, state->pid) : 0;
}

SEC("raw_tp/signal_deliver")
int signal_arrives(__u64 *context)
{
	struct task_struct *task = bpf_get_current_task_btf();
	struct finding signal = { { .kind = RECORD_SIGNAL }, .present = true };
	__u64 *args = signal.head.args;
	struct task_state *state;
	struct {
		__s32 number, error, code;
		__u64 detail;
	} info;

	/* A dying process kills its threads with SIGKILL, whatever the true cause was. */
	if (!rules.signals || task->signal->flags & SIGNAL_GROUP_EXIT)
		return 0;
	state = state_of_current(task);
	if (!state || state->role != TASK_MEMBER)
		return 0;
	bpf_probe_read_kernel(&info, sizeof(info), (void *)context[1]);
	args[0] = (__u32)context[0];
	args[1] = info.code;
	args[2] = info.detail;
	bpf_probe_read_kernel(&args[3], sizeof(args[3]), (void *)context[2]);
	if (rules.failing_only && !signal_is_fatal(args[0], args[3]))
		return 0;
	return report(context, &signal, state->pid);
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
