/* Remembers who sent a signal and what a process wrote to standard error, for when it ends. */
#pragma once

#include "facts.h"
#include "memory_limits.h"
#include "src/bpf/program/error_ring.h"

#define PF_EXITING 4
#define SIGBUS 7
#define SIGKILL 9
#define SI_USER 0
#define SI_QUEUE (-1)
#define SI_TKILL (-6)
/* How long a handler may take before it raises its signal again. */
#define CLEANUP_NS 30000000000

/* The numbers of the native calls. */
const volatile struct {
	int write, writev, sendto, dup2, dup3;
	int kill, tkill, tgkill, pidfd_send_signal;
	int landlock_restrict_self;
} native_calls;

/* The address of a signal_struct is used again, so the start time tells processes apart. */
struct signal_key {
	__u64 process, start_time, signal;
};

/* Not task storage, since a process that has slept since ttop began has none yet. */
struct {
	__uint(type, BPF_MAP_TYPE_LRU_HASH);
	__uint(max_entries, 2048);
	__type(key, struct signal_key);
	__type(value, struct sender_facts);
} senders SEC(".maps");

static __always_inline struct signal_key signal_key_of(struct task_struct *task, __u32 signal)
{
	return (struct signal_key){ (__u64)BPF_CORE_READ(task, signal),
				    BPF_CORE_READ(task, group_leader, start_time), signal };
}

/* For a signal without a siginfo. Recent kernels make none for kill() either. */
static __always_inline enum signal_origin origin_of(struct task_struct *task,
						    struct task_struct *receiver, __u32 signal)
{
	const int compat_kill = 37;
	int number = call_number(registers_of(task));

	if (task->flags & PF_EXITING)
		return BPF_CORE_READ(receiver, pdeath_signal) == signal ? SENT_AT_PARENT_DEATH :
									  SENT_BY_KERNEL;
	if (in_compat_call(task))
		return number == compat_kill ? SENT_BY_PROCESS : SENT_FOR_PROCESS;
	if (number == native_calls.kill || number == native_calls.tkill ||
	    number == native_calls.tgkill || number == native_calls.pidfd_send_signal)
		return SENT_BY_PROCESS;
	return SENT_FOR_PROCESS;
}

static long note_mapped_file(struct task_struct *task, struct vm_area_struct *area,
			     struct sender_facts *sender)
{
	struct mapped_file_facts *out = &sender->mapped_file;
	struct file *file = BPF_CORE_READ(area, vm_file);

	out->offset = area->vm_pgoff * page_bytes + sender->address - area->vm_start;
	out->size = BPF_CORE_READ(file, f_inode, i_size);
	out->magic = BPF_CORE_READ(file, f_inode, i_sb, s_magic);
	bpf_probe_read_kernel_str(out->name, sizeof(out->name),
				  BPF_CORE_READ(file, f_path.dentry, d_name.name));
	return 0;
}

/* With interrupts off only one program can look a mapping up. Leave that to the task's tracer. */
static __always_inline bool may_be_traced(struct task_struct *task)
{
	const struct task_state *state = bpf_task_storage_get(&states, task, NULL, 0);

	return !state || state->target.generation != target.generation ||
	       state->target.role != TASK_OUTSIDER;
}

SEC("raw_tp/signal_generate")
int signal_is_sent(__u64 *context)
{
	/* In place of its address, these say that the kernel has no siginfo. */
	const __u64 for_current_task = 0, for_kernel = 1;
	const int delivered = 0, delivered_without_info = 4;
	struct task_struct *task = bpf_get_current_task_btf(), *receiver = (void *)context[2];
	__u32 signal = context[0];
	__u64 address = context[1];
	int result = (int)context[4];
	struct sender_facts sender = { .signal = signal };
	struct {
		__s32 number, error, code;
		__u64 address;
	} info = {};

	if (!signal_is_fatal(signal, 0) ||
	    (result != delivered && result != delivered_without_info))
		return 0;
	if (address == for_current_task) {
		sender.origin = origin_of(task, receiver, signal);
	} else if (address != for_kernel) {
		bpf_probe_read_kernel(&info, sizeof(info), (void *)address);
		if (info.code == SI_USER || info.code == SI_QUEUE || info.code == SI_TKILL)
			sender.origin = SENT_BY_PROCESS;
		sender.code = info.code;
		sender.address = info.address;
		if (HAS_CALLBACKS && signal == SIGBUS && info.code > 0 && may_be_traced(task))
			bpf_find_vma(task, info.address, note_mapped_file, &sender, 0);
	} else if (signal == SIGKILL) {
		find_memory_limit(&sender.memory_limit, context[2]);
	}
	if (sender.origin != SENT_BY_KERNEL) {
		sender.pid = visible_pid((__u64)BPF_CORE_READ(task, group_leader, thread_pid));
		sender.uid = task->cred->uid.val;
		read_comm(sender.comm, true);
	}

	struct signal_key key = signal_key_of(receiver, signal);
	struct sender_facts *earlier = bpf_map_lookup_elem(&senders, &key);

	sender.from_receiver = bpf_get_current_task() == context[2];
	sender.sent_ns = bpf_ktime_get_ns();
	if (earlier && sender.origin == SENT_BY_PROCESS &&
	    key.process == signal_key_of(task, 0).process &&
	    (earlier->origin != SENT_BY_PROCESS || earlier->pid != sender.pid) &&
	    sender.sent_ns - earlier->sent_ns < CLEANUP_NS)
		earlier->was_raised_again = true;
	else
		bpf_map_update_elem(&senders, &key, &sender, BPF_ANY);
	return 0;
}

/* A call that is_output_call() accepts has returned @result, which is positive. */
__noinline int follow_output(int number, __u32 result)
{
	struct task_struct *task = bpf_get_current_task_btf();
	__u64 args[CALL_ARGUMENTS];
	struct task_state *state;

	if (!want_causes)
		return 0;
	call_arguments(registers_of(task), false, args);

	bool duplicates = number == native_calls.dup2 || number == native_calls.dup3;
	int fd = duplicates ? result : args[0];

	if (fd != 1 && fd != 2)
		return 0;
	state = state_of_current(task);
	if (!state || state->target.role != TASK_MEMBER)
		return 0;
	/* A shell's "echo >&2" writes to descriptor 1. */
	if (duplicates && fd == 1)
		state->output_is_errors = (int)args[0] == 2;
	if (duplicates || (fd == 1 && !state->output_is_errors))
		return 0;
	if (number == native_calls.write)
		return keep_error_output(args[1], result);
	return keep_error_vector(args[1], args[2], result);
}

static __always_inline bool is_output_call(int number)
{
	return number == native_calls.write || number == native_calls.writev ||
	       number == native_calls.dup2 || number == native_calls.dup3;
}

/* For the record of a signal or an exit. */
__noinline int add_death_facts(struct record_builder *builder)
{
	struct task_struct *task = bpf_get_current_task_btf();
	const __u32 signal_bits = 0x7f;
	struct death_facts *out;

	if (!want_causes || !builder)
		return 0;

	struct signal_key key = signal_key_of(task, builder->head.args[0] & signal_bits);
	const struct sender_facts *sender = bpf_map_lookup_elem(&senders, &key);
	struct signal_struct *group = task->signal;

	add_task_facts(builder);
	out = begin_facts(builder, ITEM_DEATH_FACTS);
	__builtin_memset(out, 0, sizeof(*out));
	if (sender)
		out->sender = *sender;
	out->by_oom_killer = BPF_CORE_READ(group, oom_mm) != NULL;
	if (bpf_core_field_exists(group->cputimer.cputime_atomic))
		out->cpu_ns = BPF_CORE_READ(group, cputimer.cputime_atomic.utime.counter) +
			      BPF_CORE_READ(group, cputimer.cputime_atomic.stime.counter);
	end_facts(builder, sizeof(*out));

	const struct error_ring *ring = error_ring_of_current(0);

	if (ring && builder->head.kind == RECORD_EXIT) {
		bpf_probe_read_kernel(begin_facts(builder, ITEM_ERROR_OUTPUT), sizeof(ring->output),
				      &ring->output);
		end_facts(builder, sizeof(ring->output));
	}
	return 0;
}
