/* Runs in place of a page-fault event's sample, and sends the fault with its user stack. */
#include "src/bpf/program/rings.h"
#include "src/bpf/program/stack.h"
#include "stack_record.h"

#define RECORD_LIMIT \
	(sizeof(struct stack_record) + sizeof(struct stack_copy) + STACK_RECORD_MAX_BYTES)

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

static __always_inline int send(struct sample *sample, enum stack_trigger trigger)
{
	__u32 cpu = bpf_get_smp_processor_id();
	struct record_buffer *out = bpf_map_lookup_elem(&buffers, &cpu);
	struct mm_struct *mm = bpf_get_current_task_btf()->mm;

	if (!out)
		return 0;
	*(struct stack_record *)out->bytes =
		(struct stack_record){ sample->address, resident_pages(mm), trigger };
	out->used = sizeof(struct stack_record);
	copy_user_stack(out, RECORD_LIMIT);
	bpf_perf_event_output(sample, &rings, BPF_F_CURRENT_CPU, out->bytes,
			      at_most(out->used, RECORD_LIMIT));
	return 0;
}

SEC("perf_event")
int fault_begin(struct sample *sample)
{
	return send(sample, TRIGGER_BEGIN);
}

SEC("perf_event")
int fault_minor(struct sample *sample)
{
	return send(sample, TRIGGER_MINOR);
}

SEC("perf_event")
int fault_major(struct sample *sample)
{
	return send(sample, TRIGGER_MAJOR);
}

/*
 * Sends only what perf's copy at a signal would lack: all of an overflowed stack, and the stack
 * below a handler on sigaltstack.
 */
SEC("perf_event")
int fault_overflow(struct sample *sample)
{
	struct task_struct *task = bpf_get_current_task_btf();
	__u64 sp = stack_pointer(task, registers_of(task));
	char byte;
	bool overflows = sample->address - sp + PAGE_BYTES <= STACK_RECORD_MAX_BYTES &&
			 bpf_probe_read_user(&byte, 1, (const void *)sp);

	return overflows || is_on_alternate_stack(task, sp) ? send(sample, TRIGGER_OVERFLOW) : 0;
}
