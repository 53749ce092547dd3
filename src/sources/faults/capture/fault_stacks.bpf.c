/*
 * Sends faults with their user stacks. For a signal it adds to perf's sample, whose copy has no
 * Python frames and stops at a guard page.
 */
#include "fault_steps.h"
#include "src/bpf/program/error_ring.h"
#include "src/bpf/program/rings.h"

#define SIGNAL_RECORD_LIMIT (sizeof(struct stack_copy) + STACK_RECORD_MAX_BYTES)

#define STDERR_FILENO 2
/* What a process printed before a pause this long is not about what follows. */
#define MESSAGE_PAUSE_NS 2000000000

/* The same on i386 and on 32-bit Arm. */
#define COMPAT_WRITE 4
#define COMPAT_WRITEV 146

/* The numbers of the native calls. */
const volatile int write_number, writev_number;

struct trace_event_raw_signal_deliver {
	int sig;
} __attribute__((preserve_access_index));

static __always_inline void describe_signal(struct signal_details *details)
{
	struct task_struct *task = bpf_get_current_task_btf();
	const struct error_ring *ring = error_ring_of_current(0);
	struct faulting_thread *thread = current_thread(0);

	details->resident_pages = resident_pages(task->mm);
	details->exception.access = ACCESS_UNKNOWN;
	if (thread) {
		details->exception = thread->in_user;
		thread->in_user.access = ACCESS_UNKNOWN;
	}
	details->has_red_zone =
		!read_user(details->red_zone, RED_ZONE_BYTES,
			   stack_pointer(task, registers_of(task)) - RED_ZONE_BYTES);
	details->output.written = 0;
	if (ring && bpf_ktime_get_ns() - ring->written_ns < MESSAGE_PAUSE_NS) {
		details->stale_output = ring->stale;
		bpf_probe_read_kernel(&details->output, sizeof(details->output), &ring->output);
	}
}

static __always_inline void send_signal(void *context)
{
	struct record_buffer *out = of_this_cpu(&buffers);

	if (!out)
		return;
	describe_signal((void *)out->bytes);
	out->used = sizeof(struct signal_details);
	out->ring.takes_stack = false;
	copy_user_stack(out, SIGNAL_RECORD_LIMIT);
	bpf_perf_event_output(context, &rings, BPF_F_CURRENT_CPU, out->bytes,
			      at_most(out->used, SIGNAL_RECORD_LIMIT));
}

SEC("tracepoint")
int signal_arrives(struct trace_event_raw_signal_deliver *context)
{
	__u32 signal = context->sig;

	if (signal < 32 && CRASH_SIGNALS >> signal & 1 && may_be_target(bpf_get_current_task_btf()))
		send_signal(context);
	return KEEP_SAMPLE;
}

/* As keep_error_buffer(), for a 32-bit program. */
__noinline int keep_compat_buffer(__u64 vector, __u32 left)
{
	__u32 buffer[2] = {};

	read_user(buffer, sizeof(buffer), vector);
	left = buffer[1] < left ? buffer[1] : left;
	keep_error_output(buffer[0], left);
	return left;
}

/* Only after the call is the text sure to be resident. */
SEC("raw_tp/sys_exit")
int output_is_written(__u64 *context)
{
	struct task_struct *task;
	struct error_ring *ring;
	long size = context[1];
	__u64 args[6], now;
	bool compat, is_single;
	int number;

	if (size <= 0)
		return 0;
	task = bpf_get_current_task_btf();
	number = call_number(registers_of(task));
	compat = in_compat_call(task);
	is_single = number == (compat ? COMPAT_WRITE : write_number);
	if (!is_single && number != (compat ? COMPAT_WRITEV : writev_number))
		return 0;
	call_arguments(registers_of(task), compat, args);
	if ((int)args[0] != STDERR_FILENO || !may_be_target(task))
		return 0;
	ring = error_ring_of_current(BPF_LOCAL_STORAGE_GET_F_CREATE);
	if (!ring)
		return 0;
	now = bpf_ktime_get_ns();
	if (now - ring->written_ns >= MESSAGE_PAUSE_NS)
		ring->stale = ring->output.written;
	ring->written_ns = now;
	if (is_single)
		return keep_error_output(args[1], size);
	if (!compat)
		return keep_error_vector(args[1], args[2], size);
	for (__u64 i = 0; i < KEPT_BUFFERS && i < args[2] && size; i++)
		size -= keep_compat_buffer(args[1] + 8 * i, size);
	return 0;
}
