/*
 * Runs in place of a page-fault event's sample. perf's own copy of the user stack takes its full
 * size in the ring and stops at the first absent page; this one takes the part that is in use.
 */
#include <linux/bpf.h>

#include <bpf/bpf_core_read.h>
#include <bpf/bpf_helpers.h>

#include "stack_record.h"

#define PAGE 4096
#define RELOCATED __attribute__((preserve_access_index))

struct pt_regs {
	unsigned long sp;
} RELOCATED;

struct percpu_counter {
	__s64 count;
} RELOCATED;

struct mm_struct {
	unsigned long start_stack;
	struct percpu_counter rss_stat[4];
} RELOCATED;

/* Before Linux 6.2. */
typedef struct {
	__s64 counter;
} RELOCATED atomic_count;

struct mm_rss_stat {
	atomic_count count[4];
} RELOCATED;

struct mm_struct___old {
	struct mm_rss_stat rss_stat;
} RELOCATED;

#ifdef __TARGET_ARCH_x86
#define SAMPLED_REGISTERS 21
#define THREAD_POINTER fsbase
struct thread_struct {
	unsigned long fsbase;
} RELOCATED;
#else
#define SAMPLED_REGISTERS 34
#define THREAD_POINTER uw.tp_value
struct thread_struct {
	struct {
		unsigned long tp_value;
	} uw;
} RELOCATED;
#endif

struct task_struct {
	struct mm_struct *mm;
	struct thread_struct thread;
} RELOCATED;

/* struct bpf_perf_event_data, whose header would bring its own struct pt_regs. */
struct sample {
	__u64 registers[SAMPLED_REGISTERS];
	__u64 period, address;
};

struct scratch {
	__u64 sp, wanted, done;
	struct stack_record record;
	char stack[STACK_RECORD_MAX_BYTES + PAGE];
};

/* One for each CPU: a per-CPU array refuses values of this size. */
struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(max_entries, 1);
	__uint(key_size, sizeof(__u32));
	__uint(value_size, sizeof(struct scratch));
} scratches SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_PERF_EVENT_ARRAY);
	__uint(key_size, sizeof(__u32));
	__uint(value_size, sizeof(__u32));
} rings SEC(".maps");

static __always_inline __u64 user_sp(struct task_struct *task)
{
	return ((struct pt_regs *)bpf_task_pt_regs(task))->sp;
}

/* The first stack ends at the arguments, and a thread's at its control block. */
static __always_inline __u64 stack_in_use(struct task_struct *task, __u64 sp)
{
	struct mm_struct *mm = task->mm;
	__u64 size;

	if (!mm)
		return 0;
	size = mm->start_stack + sizeof(long) - sp;
	if (size > STACK_RECORD_MAX_BYTES)
		size = task->thread.THREAD_POINTER - sp;
	return size > STACK_RECORD_MAX_BYTES ? STACK_RECORD_MAX_BYTES : size;
}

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

/*
 * Returns whether more is to be copied. As a global function it is verified once: inlined into the
 * loop, Linux 6.12 follows every path through it.
 */
__noinline int copy_page(struct scratch *scratch)
{
	__u64 at, length;

	if (!scratch)
		return 0;
	at = scratch->done;
	length = PAGE - (scratch->sp + at) % PAGE;
	if (length > scratch->wanted - at)
		length = scratch->wanted - at;
	/* The verifier must see these bounds on the very registers that are used. */
	asm volatile("" : "+r"(at), "+r"(length));
	if (at > STACK_RECORD_MAX_BYTES || length > PAGE)
		return 0;
	/* A page that was never touched fails, and is left as the zeros that it holds. */
	if (!bpf_probe_read_user(scratch->stack + at, length, (const void *)(scratch->sp + at)))
		scratch->record.size = at + length;
	scratch->done += length;
	return scratch->done < scratch->wanted;
}

static __always_inline int send(struct sample *sample, enum stack_trigger trigger)
{
	struct task_struct *task = bpf_get_current_task_btf();
	__u32 cpu = bpf_get_smp_processor_id();
	struct scratch *scratch = bpf_map_lookup_elem(&scratches, &cpu);
	__u64 size;

	if (!scratch)
		return 0;
	scratch->sp = user_sp(task);
	scratch->wanted = stack_in_use(task, scratch->sp);
	scratch->done = 0;
	scratch->record =
		(struct stack_record){ sample->address, resident_pages(task->mm), 0, trigger };
	for (int i = 0; i <= STACK_RECORD_MAX_BYTES / PAGE && copy_page(scratch); i++)
		;
	size = scratch->record.size;
	asm volatile("" : "+r"(size));
	if (size <= STACK_RECORD_MAX_BYTES)
		bpf_perf_event_output(sample, &rings, BPF_F_CURRENT_CPU, &scratch->record,
				      sizeof(scratch->record) + size);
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

/* Only where perf's copy would be empty, as it is at the signal for a stack overflow. */
SEC("perf_event")
int fault_overflow(struct sample *sample)
{
	__u64 sp = user_sp(bpf_get_current_task_btf());
	char byte;

	if (sample->address - sp + PAGE > STACK_RECORD_MAX_BYTES ||
	    !bpf_probe_read_user(&byte, 1, (const void *)sp))
		return 0;
	return send(sample, TRIGGER_OVERFLOW);
}

/* The kernel offers the helpers that read memory only under this name. */
char LICENSE[] SEC("license") = "GPL";
