/* What the scheduler knows of a task. */
#pragma once

#include "src/bpf/program/kernel.h"
#include "src/sources/time/thread_state.h"

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct cfs_rq {
	int throttle_count;
	__u64 throttled_clock_pelt_time;
};

struct signal_word {
	unsigned long sig[1];
};

struct signal_queue {
	struct signal_word signal;
};

struct signal_struct___pending {
	struct signal_queue shared_pending;
};

struct task_struct___scheduled {
	struct signal_word blocked;
	struct signal_queue pending;
	unsigned int __state;
	void *stack;
	__u8 on_cpu;
	struct {
		struct cfs_rq *cfs_rq;
	} se;
	unsigned int in_iowait : 1, frozen : 1;
};

#pragma clang attribute pop

#define TASK_INTERRUPTIBLE 0x1
#define TASK_UNINTERRUPTIBLE 0x2
#define TASK_STOPPED_OR_TRACED 0xc
#define TASK_DEAD 0x80
#define TASK_NOLOAD 0x400
#define TASK_FROZEN 0x8000
#define PF_EXITING 0x4
#define PF_IO_WORKER 0x10

static __always_inline struct task_struct___scheduled *scheduled(struct task_struct *task)
{
	return (struct task_struct___scheduled *)task;
}

/* The state of a task that is leaving its CPU of its own accord, or has left it. */
static __always_inline enum thread_state resting_state(struct task_struct *task)
{
	struct task_struct___scheduled *own = scheduled(task);
	__u32 state = own->__state;

	if (state & TASK_STOPPED_OR_TRACED)
		return STATE_STOPPED;
	/* A parent in vfork() is marked as frozen too, but is not interruptible. */
	if (state & TASK_FROZEN ||
	    (state & TASK_INTERRUPTIBLE && bpf_core_field_exists(own->frozen) &&
	     BPF_CORE_READ_BITFIELD_PROBED(own, frozen)))
		return STATE_FROZEN;
	if (state & (TASK_INTERRUPTIBLE | TASK_NOLOAD))
		return STATE_SLEEPING;
	return state & TASK_UNINTERRUPTIBLE ? STATE_UNINTERRUPTIBLE : STATE_RUNNABLE;
}

static __always_inline bool is_on_cpu(struct task_struct *task)
{
	if (!bpf_core_field_exists(scheduled(task)->on_cpu))
		return (__u64)task == bpf_get_current_task();
	return BPF_CORE_READ_BITFIELD_PROBED(scheduled(task), on_cpu);
}

static __always_inline bool waits_for_disk(struct task_struct *task)
{
	return BPF_CORE_READ_BITFIELD_PROBED(scheduled(task), in_iowait);
}

static __always_inline bool has_signal_to_take(struct task_struct *task)
{
	const struct signal_struct___pending *process = (const void *)task->signal;

	return (scheduled(task)->pending.signal.sig[0] | process->shared_pending.signal.sig[0]) &
	       ~scheduled(task)->blocked.sig[0];
}

#define HAS_QUOTAS bpf_core_field_exists(((struct cfs_rq *)0)->throttle_count)

static __always_inline bool is_throttled(struct task_struct *task)
{
	return HAS_QUOTAS && scheduled(task)->se.cfs_rq->throttle_count;
}

/* How long the task's run queue has been throttled in all. */
static __always_inline __u64 throttled_time(struct task_struct *task)
{
	if (!bpf_core_field_exists(((struct cfs_rq *)0)->throttled_clock_pelt_time))
		return 0;
	return scheduled(task)->se.cfs_rq->throttled_clock_pelt_time;
}

/*
 * Whether the current task itself runs the hook whose @context is given, and not an interrupt.
 * Interrupts have a stack of their own, except on x86 when they come in user mode.
 */
static __always_inline bool is_in_own_context(struct task_struct *task, const void *context)
{
	const struct pt_regs *regs = registers_of(task);

	return context > scheduled(task)->stack && context < (const void *)regs &&
	       (task->flags & (PF_KTHREAD | PF_EXITING) || call_number(regs) != NO_CALL);
}
