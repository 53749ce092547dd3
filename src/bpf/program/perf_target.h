/* For a program that runs for all tasks, but only adds to what perf samples of the target. */
#pragma once

#include "kernel.h"

const volatile bool every_task;

/* Whether perf watches the task, for ttop or for another tool. */
static __always_inline bool may_be_target(struct task_struct *task)
{
	struct task_struct___contexts *old = (void *)task;

	if (every_task)
		return true;
	if (bpf_core_field_exists(old->perf_event_ctxp))
		return BPF_CORE_READ(old, perf_event_ctxp[1]);
	return BPF_CORE_READ(task, perf_event_ctxp);
}
