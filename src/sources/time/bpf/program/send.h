/* Sends a span of the current thread's time. Each record makes one event, so losses are exact. */
#pragma once

#include "descriptors.h"
#include "scheduler.h"
#include "src/bpf/program/rings.h"
#include "src/bpf/program/stack.h"
#include "src/bpf/program/target.h"

const volatile bool want_stacks;
struct time_rules rules;

struct span_builder {
	struct record_builder record;
	struct span_record span;
};

/* Each has an entry for each CPU. A sample can interrupt the scheduler's hooks. */
struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__type(key, __u32);
	__type(value, struct span_builder);
} wait_builders SEC(".maps"), sample_builders SEC(".maps");

struct kernel_stack {
	__u64 frames[WAIT_KERNEL_FRAMES];
};

/* By task, from the end of an uninterruptible wait until the task runs. */
struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(max_entries, 512);
	__type(key, __u64);
	__type(value, struct kernel_stack);
} kernel_stacks SEC(".maps");

static __always_inline struct span_builder *this_builder(void *builders)
{
	__u32 cpu = bpf_get_smp_processor_id();

	return bpf_map_lookup_elem(builders, &cpu);
}

/* Takes what is unsent of @state, unless @single_ns is given. False if it is not wanted. */
__noinline int begin_span(struct span_builder *builder, struct thread_clock *clock, __u32 state,
			  __u64 single_ns)
{
	enum match match = match_current_task(false);
	struct time_sum *unsent;
	struct record *head;

	if (!builder || !clock)
		return false;
	builder->span = (struct span_record){ { single_ns }, clock->target.pid, clock->tid };
	builder->span.state = state;
	unsent = &clock->unsent[at_most(state, STATE_COUNT - 1)];
	if (!single_ns) {
		builder->span.sum = *unsent;
		*unsent = (struct time_sum){};
	}
	head = &builder->record.head;
	*head = (struct record){ .flags = match == MATCH_UNKNOWN ? RECORD_UNCHECKED : 0,
				 .number = NO_CALL,
				 .cgroup = bpf_get_current_cgroup_id() };
	read_comm(head->comm, false);
	builder->record.out.used = sizeof(*head);
	return match != MATCH_NO;
}

static __always_inline void add_kernel_stack(struct record_builder *record)
{
	__u64 task = bpf_get_current_task();
	const struct kernel_stack *stack = bpf_map_lookup_elem(&kernel_stacks, &task);

	if (!stack)
		return;
	item_begin(record, ITEM_MEMORY, TIME_ITEM_KERNEL_STACK);
	bpf_probe_read_kernel(buffer_end(&record->out), sizeof(*stack), stack);
	record->out.used += sizeof(*stack);
	item_end(record, 0);
}

/* Adds what the current thread was blocked in, and how that ended. */
__noinline int add_blocking(struct span_builder *builder, const struct thread_clock *clock)
{
	struct task_struct *task = bpf_get_current_task_btf();
	const struct pt_regs *regs = registers_of(task);
	bool compat = in_compat_call(task);
	__u32 number = call_number(regs);

	if (!builder || !clock)
		return 0;
	builder->span.waker = clock->waker;
	builder->span.waits_for_disk = clock->waits_for_disk;
	builder->span.was_signalled = has_signal_to_take(task);
	/* The registers of io_uring's workers are a stale copy of their creator's. */
	builder->span.knows_call = !(task->flags & PF_IO_WORKER);
	builder->record.head.number = number;
	builder->record.head.flags |= compat;
	call_arguments(regs, compat, builder->record.head.args);
	if (builder->span.knows_call && number < PLANNED_NUMBERS && task->files)
		add_descriptors(
			&builder->record, &builder->span,
			rules.descriptor_places[compat][at_most(number, PLANNED_NUMBERS - 1)]);
	/* A timer can interrupt the delivery of a packet that has nothing to do with this wait. */
	if (clock->has_waker_by_packet && !builder->span.descriptor_count)
		builder->span.waker = (struct waker){};
	if (clock->has_kernel_stack)
		add_kernel_stack(&builder->record);
	return 0;
}

__noinline int finish_span(struct span_builder *builder)
{
	struct task_struct *task = bpf_get_current_task_btf();
	struct record_builder *record;

	if (!builder)
		return 0;
	record = &builder->record;
	item_begin(record, ITEM_MEMORY, TIME_ITEM_SPAN);
	bpf_probe_read_kernel(buffer_end(&record->out), sizeof(builder->span), &builder->span);
	record->out.used += sizeof(builder->span);
	item_end(record, 0);
	if (!want_stacks || !task->mm || task->flags & PF_IO_WORKER)
		return 0;
	item_begin(record, ITEM_STACK, 0);
	bpf_probe_read_kernel(buffer_end(&record->out), PT_REGS_WORDS * 8, registers_of(task));
	record->out.used += PT_REGS_WORDS * 8;
	copy_user_stack(&record->out, RECORD_LIMIT);
	item_end(record, 0);
	return 0;
}

static __always_inline void send_span(void *context, struct span_builder *builder)
{
	const __u64 skipped = sizeof(builder->record.head.perf_size);

	finish_span(builder);
	bpf_perf_event_output(context, &rings, BPF_F_CURRENT_CPU,
			      builder->record.out.bytes + skipped,
			      at_most(builder->record.out.used - skipped, RECORD_LIMIT));
}
