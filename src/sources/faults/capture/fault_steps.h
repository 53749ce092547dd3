/*
 * The programs that run in place of the page-fault events' samples, and write into the shared
 * rings. perf runs them only for the target, and never one within another.
 */
#pragma once

#include "src/bpf/program/shared_ring.h"

/* There are no rings if only signals are wanted. */
#define place_of_stack_page(out, size) \
	(ring_sizes.ring_bytes ? ring_place(out, size) : buffer_end(out))

#include "src/bpf/program/perf_target.h"
#include "src/bpf/program/stack.h"
#include "src/bpf/program/target.h"
#include "stack_record.h"

#define DROP_SAMPLE 0
#define KEEP_SAMPLE 1

/* struct bpf_perf_event_data, whose header would bring its own struct pt_regs. */
struct sample {
	__u64 registers[PT_REGS_WORDS];
	__u64 period, address;
};

#ifdef __TARGET_ARCH_x86
#define sample_ip(sample) ((sample)->registers[16])
#define sample_is_in_kernel(sample) (!((sample)->registers[17] & 3))
#else
#define sample_ip(sample) ((sample)->registers[32])
#define sample_is_in_kernel(sample) (((sample)->registers[33] & 15) != 0)
#endif

struct task_struct___faults {
	int pagefault_disabled;
} __attribute__((preserve_access_index));

struct faulting_thread {
	struct exception in_user, in_kernel; /* the latest that no step has told of */
	__u32 kernel_tid;		     /* an exec may change it */
	__u32 pid, tid;			     /* in ttop's namespace */
	bool lost_fault;		     /* its latest had no room, so the end is of no use */
};

struct {
	__uint(type, BPF_MAP_TYPE_TASK_STORAGE);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__type(key, int);
	__type(value, struct faulting_thread);
} threads SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(map_flags, BPF_F_MMAPABLE);
	__type(key, __u32);
	__type(value, struct cpu_steps);
} cpus SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(key_size, sizeof(__u32));
	__uint(value_size, sizeof(struct record_buffer));
} buffers SEC(".maps");

static __always_inline void *of_this_cpu(void *map)
{
	__u32 cpu = bpf_get_smp_processor_id();

	return bpf_map_lookup_elem(map, &cpu);
}

static __always_inline struct faulting_thread *current_thread(__u64 flags)
{
	return bpf_task_storage_get(&threads, bpf_get_current_task_btf(), NULL, flags);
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

/* The tracepoint's arguments are the address, the registers and the error code. */
static __always_inline int note_exception(const __u64 *arguments, bool in_kernel)
{
	const struct pt_regs *regs = (const void *)arguments[1];
	struct faulting_thread *thread;
	struct exception exception;

	if (!may_be_target(bpf_get_current_task_btf()))
		return 0;
	thread = current_thread(BPF_LOCAL_STORAGE_GET_F_CREATE);
	if (!thread)
		return 0;
	exception.address = arguments[0];
	exception.access = access_of_exception(arguments[2]);
	bpf_core_read(&exception.ip, sizeof(exception.ip), &instruction_pointer(regs));
	*(in_kernel ? &thread->in_kernel : &thread->in_user) = exception;
	return 0;
}

SEC("raw_tp/page_fault_user")
int user_exception(__u64 *arguments)
{
	return note_exception(arguments, false);
}

/* Those that are left out begin no fault, and may come where nothing can be allocated. */
SEC("raw_tp/page_fault_kernel")
int kernel_exception(__u64 *arguments)
{
	struct task_struct___faults *task = (void *)bpf_get_current_task_btf();

	if ((__s64)arguments[0] < 0 || task->pagefault_disabled)
		return 0;
	return note_exception(arguments, true);
}

static __always_inline void look_up_ids(struct faulting_thread *thread)
{
	struct task_struct *task = bpf_get_current_task_btf();

	if (thread->kernel_tid == task->pid)
		return;
	thread->kernel_tid = task->pid;
	thread->pid = visible_pid((__u64)BPF_CORE_READ(task, group_leader, thread_pid));
	thread->tid = visible_pid((__u64)BPF_CORE_READ(task, thread_pid));
}

static __always_inline void add_kernel_chain(struct sample *sample, struct record_buffer *out)
{
	struct selected_step *step = (void *)out->bytes;
	long size = bpf_get_stack(sample, step + 1, KERNEL_CHAIN_MAX * sizeof(__u64), 0);

	if (size <= 0)
		return;
	step->kernel_depth = (__u64)size / sizeof(__u64);
	out->used += size;
}

static __always_inline int send_selected(struct sample *sample, enum step_kind kind)
{
	struct faulting_thread unstored = {};
	struct faulting_thread *thread =
		current_thread(BPF_LOCAL_STORAGE_GET_F_CREATE) ?: &unstored;
	struct task_struct *task = bpf_get_current_task_btf();
	struct record_buffer *out = of_this_cpu(&buffers);
	struct cpu_steps *cpu = of_this_cpu(&cpus);
	bool in_kernel = sample_is_in_kernel(sample);
	struct exception *exception = in_kernel ? &thread->in_kernel : &thread->in_user;
	struct selected_step *step;

	if (!out || !cpu)
		return DROP_SAMPLE;
	step = (void *)out->bytes;
	step->head =
		(struct step_head){ sample->address, cpu->lost, kind, ACCESS_UNKNOWN, in_kernel };
	if (exception->address == step->head.address)
		step->head.access = exception->access;
	step->ip = sample_ip(sample);
	step->cgroup = bpf_get_current_cgroup_id();
	step->resident_pages = resident_pages(task->mm);
	step->kernel_depth = 0;
	bpf_probe_read_kernel(step->user_registers, sizeof(step->user_registers),
			      registers_of(task));
	out->used = sizeof(*step);
	if (step->head.in_kernel)
		add_kernel_chain(sample, out);
	look_up_ids(thread);
	ring_reserve(&cpu->ring, out);
	out->ring.takes_stack = cpu->ring.is_traced;
	copy_user_stack(out, out->used + sizeof(struct stack_copy) + STACK_RECORD_MAX_BYTES);
	thread->lost_fault = !cpu->ring.is_traced || !ring_commit(&cpu->ring, out, out->stack_start,
								  thread->pid, thread->tid);
	if (thread->lost_fault)
		cpu->lost++;
	else
		exception->access = ACCESS_UNKNOWN;
	return DROP_SAMPLE;
}

SEC("perf_event")
int fault_begin(struct sample *sample)
{
	return send_selected(sample, STEP_BEGIN);
}

SEC("perf_event")
int fault_minor(struct sample *sample)
{
	return send_selected(sample, STEP_MINOR);
}

SEC("perf_event")
int fault_major(struct sample *sample)
{
	return send_selected(sample, STEP_MAJOR);
}

/* Where it cannot be sent, perf samples it. */
static __always_inline int send_end(const struct sample *sample, enum step_kind kind)
{
	struct faulting_thread *thread = current_thread(0);
	struct record_buffer *out = of_this_cpu(&buffers);
	struct cpu_steps *cpu = of_this_cpu(&cpus);

	if (!thread || !out || !cpu || !cpu->ring.is_traced)
		return KEEP_SAMPLE;
	if (thread->lost_fault)
		return DROP_SAMPLE;
	look_up_ids(thread);
	*(struct step_head *)out->bytes = (struct step_head){ sample->address, cpu->lost, kind };
	out->used = sizeof(struct step_head);
	ring_reserve(&cpu->ring, out);
	return ring_commit(&cpu->ring, out, out->used, thread->pid, thread->tid) ? DROP_SAMPLE :
										   KEEP_SAMPLE;
}

SEC("perf_event")
int minor_end(struct sample *sample)
{
	return send_end(sample, STEP_MINOR);
}

SEC("perf_event")
int major_end(struct sample *sample)
{
	return send_end(sample, STEP_MAJOR);
}
