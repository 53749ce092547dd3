/*
 * Runs in place of a page-fault event's sample, and sends the fault with its user stack. For a
 * signal it adds to perf's sample, whose copy has no Python frames and stops at a guard page.
 */
#include "src/bpf/program/error_ring.h"
#include "src/bpf/program/perf_target.h"
#include "src/bpf/program/rings.h"
#include "src/bpf/program/stack.h"
#include "stack_record.h"

#define RECORD_LIMIT \
	(sizeof(struct stack_record) + sizeof(struct stack_copy) + STACK_RECORD_MAX_BYTES)

#define KEEP_SAMPLE 1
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

/* struct bpf_perf_event_data, whose header would bring its own struct pt_regs. */
struct sample {
	__u64 registers[PT_REGS_WORDS];
	__u64 period, address;
};

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(key_size, sizeof(__u32));
	__uint(value_size, sizeof(struct record_buffer));
} buffers SEC(".maps");

/* File, anonymous and shared pages. As in /proc, recent changes may not be counted yet. */
static __always_inline __s64 resident_pages(struct mm_struct *mm)
{
	struct mm_struct___old *old = (void *)mm;

	if (!mm)
		return 0;
	if (bpf_core_field_exists(mm->rss_stat[0].count))
		return mm->rss_stat[0].count + mm->rss_stat[1].count + mm->rss_stat[3].count;
	/* Linux 6.1 refuses to load these directly. */
	if (bpf_core_field_exists(old->rss_stat.count[0].counter))
		return BPF_CORE_READ(old, rss_stat.count[0].counter) +
		       BPF_CORE_READ(old, rss_stat.count[1].counter) +
		       BPF_CORE_READ(old, rss_stat.count[3].counter);
	return 0;
}

static __always_inline void add_signal_details(struct record_buffer *out)
{
	struct signal_details *details = (void *)out->bytes + sizeof(struct stack_record);
	struct task_struct *task = bpf_get_current_task_btf();
	const struct error_ring *ring = error_ring_of_current(0);

	details->has_red_zone =
		!read_user(details->red_zone, RED_ZONE_BYTES,
			   stack_pointer(task, registers_of(task)) - RED_ZONE_BYTES);
	details->output.written = 0;
	if (ring && bpf_ktime_get_ns() - ring->written_ns < MESSAGE_PAUSE_NS) {
		details->stale_output = ring->stale;
		bpf_probe_read_kernel(&details->output, sizeof(details->output), &ring->output);
	}
	out->used += sizeof(*details);
}

static __always_inline int send(void *context, __u64 address, enum stack_trigger trigger)
{
	__u32 cpu = bpf_get_smp_processor_id();
	struct record_buffer *out = bpf_map_lookup_elem(&buffers, &cpu);
	struct mm_struct *mm = bpf_get_current_task_btf()->mm;

	if (!out)
		return 0;
	*(struct stack_record *)out->bytes =
		(struct stack_record){ address, resident_pages(mm), trigger };
	out->used = sizeof(struct stack_record);
	if (trigger == TRIGGER_SIGNAL)
		add_signal_details(out);
	copy_user_stack(out, RECORD_LIMIT);
	bpf_perf_event_output(context, &rings, BPF_F_CURRENT_CPU, out->bytes,
			      at_most(out->used, RECORD_LIMIT));
	return 0;
}

SEC("perf_event")
int fault_begin(struct sample *sample)
{
	return send(sample, sample->address, TRIGGER_BEGIN);
}

SEC("perf_event")
int fault_minor(struct sample *sample)
{
	return send(sample, sample->address, TRIGGER_MINOR);
}

SEC("perf_event")
int fault_major(struct sample *sample)
{
	return send(sample, sample->address, TRIGGER_MAJOR);
}

SEC("tracepoint")
int signal_arrives(struct trace_event_raw_signal_deliver *context)
{
	__u32 signal = context->sig;

	if (signal < 32 && CRASH_SIGNALS >> signal & 1 && may_be_target(bpf_get_current_task_btf()))
		send(context, 0, TRIGGER_SIGNAL);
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
