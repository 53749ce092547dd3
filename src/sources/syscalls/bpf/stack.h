/* Copies the user registers and the part of the stack that is in use. */
#pragma once

#include "draft.h"

#define MAIN_STACK_REACH (1ULL << 30)
#define THREAD_STACK_REACH (64ULL << 20)
#define STACK_PAGES 17

static long note_mapping_end(struct task_struct *task, struct vm_area_struct *area, __u64 *end)
{
	*end = area->vm_end;
	return 0;
}

/* Go keeps the running goroutine in a register, and its structure begins with the stack's bounds.
 */
static __always_inline __u64 goroutine_stack_end(__u64 goroutine, __u64 sp)
{
	__u64 bounds[2], size;

	/* A failed read is costly, so try only what lies in the same heap as the stack. */
	if ((goroutine ^ sp) >> 36 ||
	    bpf_probe_read_user(bounds, sizeof(bounds), (void *)goroutine))
		return 0;
	size = bounds[1] - bounds[0];
	return sp - bounds[0] < size && size >= 2048 && size <= MAIN_STACK_REACH ? bounds[1] : 0;
}

/* 0 if it is unknown. */
static __always_inline __u64 stack_end(struct task_struct *task, const struct pt_regs *regs)
{
	__u64 sp = stack_pointer(task, regs), end = task->mm->start_stack + 8;

	if (end - sp < MAIN_STACK_REACH)
		return end;
	end = goroutine_stack_end(goroutine_register(regs), sp);
	if (end)
		return end;
	/* The C libraries put a thread's control block right above its stack. */
	end = thread_pointer(task);
	if (end - sp < THREAD_STACK_REACH)
		return end;
	end = 0;
	bpf_find_vma(task, sp, note_mapping_end, &end, 0);
	return end;
}

/* Returns 0 after the last page. */
__noinline int add_stack_page(struct draft *draft)
{
	__u64 size;

	if (!draft)
		return 0;
	size = PAGE_BYTES - draft->from % PAGE_BYTES;
	if (draft->end && size > draft->end - draft->from)
		size = draft->end - draft->from;
	if (size > RECORD_LIMIT - draft->used) {
		size = RECORD_LIMIT - draft->used;
		open_item(draft)->flags = ITEM_CUT;
	}
	size = at_most(size, PAGE_BYTES);
	/* Within known bounds, a page that cannot be read was never touched, and becomes zeros. */
	if (bpf_probe_read_user(draft_end(draft), size, (void *)draft->from) && !draft->end)
		return 0;
	draft->used += size;
	draft->from += size;
	return size && draft->from != draft->end;
}

__noinline int add_stack(struct draft *draft)
{
	struct task_struct *task = bpf_get_current_task_btf();
	const struct pt_regs *regs = (const struct pt_regs *)bpf_task_pt_regs(task);

	if (!draft)
		return 0;
	item_begin(draft, ITEM_STACK, 0);
	bpf_probe_read_kernel(draft_end(draft), STACK_REGISTERS * 8, regs);
	draft->used += STACK_REGISTERS * 8;
	draft->from = stack_pointer(task, regs);
	draft->end = stack_end(task, regs);
	for (int i = 0; i < STACK_PAGES && add_stack_page(draft); i++)
		;
	item_end(draft, 0);
	return 0;
}
