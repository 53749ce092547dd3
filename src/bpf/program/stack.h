/*
 * Copies the part of the current task's user stack that is in use. perf's own copy takes its full
 * size in the ring, and stops at the first absent page.
 */
#pragma once

#include <ttop/callchain/stack_copy.h>

#include "python_thread.h"

/* The kernel maps nothing else this near to the main stack. */
#define STACK_GUARD_GAP (1ULL << 20)
#define MAIN_STACK_REACH (1ULL << 30)
#define THREAD_STACK_REACH (64ULL << 20)
/* A goroutine has no system guard, and Go's own stacks have it this near to their low end. */
#define GO_GUARD_MAX 8192
#define STACK_PAGES 17

/* A program with shared rings defines this as ring_place(). */
#ifndef place_of_stack_page
#define place_of_stack_page(out, size) buffer_end(out)
#endif

/* After an overflow, the stack pointer is in a guard page, whose end is not the stack's. */
static long note_mapping_end(struct task_struct *task, struct vm_area_struct *area, __u64 *end)
{
	*end = area->vm_flags & VM_READ ? area->vm_end : 0;
	return 0;
}

/* Go keeps the running goroutine in a register. Its structure begins with the stack's bounds. */
static __always_inline __u64 goroutine_stack_end(__u64 goroutine, __u64 sp)
{
	struct {
		__u64 low, high, guard, system_guard;
	} stack;
	__u64 size;

	/* A failed read is costly, so try only what lies in the same heap as the stack. */
	if ((goroutine ^ sp) >> 36 || bpf_probe_read_user(&stack, sizeof(stack), (void *)goroutine))
		return 0;
	/* Java's interpreter points the same register at its locals, which may resemble bounds. */
	if (stack.system_guard != ~0ULL && stack.system_guard - stack.low > GO_GUARD_MAX)
		return 0;
	size = stack.high - stack.low;
	return sp - stack.low < size && size >= 2048 && size <= MAIN_STACK_REACH ? stack.high : 0;
}

static __always_inline bool is_on_alternate_stack(const struct task_struct *task, __u64 sp)
{
	return sp - task->sas_ss_sp < task->sas_ss_size;
}

/* The part of stack_end() that costs less than its call. */
static __always_inline __u64 obvious_stack_end(struct task_struct *task, __u64 sp)
{
	__u64 main_end = task->mm->start_stack + 8;

	if (is_on_alternate_stack(task, sp))
		return task->sas_ss_sp + task->sas_ss_size;
	return main_end - sp < STACK_GUARD_GAP ? main_end : 0;
}

/* The end of the stack that @sp is in; 0 if it is unknown. The cheapest tests come first. */
__noinline __u64 stack_end(__u64 sp, __u64 goroutine)
{
	struct task_struct *task = bpf_get_current_task_btf();
	__u64 main_end = task->mm->start_stack + 8;
	__u64 end = obvious_stack_end(task, sp) ?: goroutine_stack_end(goroutine, sp);

	if (end)
		return end;
	/* The C libraries put a thread's control block right above its stack. */
	end = thread_pointer(task);
	if (end - sp < THREAD_STACK_REACH)
		return end;
	end = 0;
	if (HAS_CALLBACKS)
		bpf_find_vma(task, sp, note_mapping_end, &end, 0);
	return !end && main_end - sp < MAIN_STACK_REACH ? main_end : end;
}

/* A page that was never touched cannot be read, and becomes the zeros that it holds. */
__noinline int copy_stack_page(struct record_buffer *out)
{
	__u64 size;
	long failed;

	if (!out)
		return 0;
	size = PAGE_BYTES - out->from % PAGE_BYTES;
	size = at_most(size < out->end - out->from ? size : out->end - out->from, PAGE_BYTES);
	failed = bpf_probe_read_user(place_of_stack_page(out, size), size, (void *)out->from);
	out->used += size;
	out->from += size;
	out->last_read = failed ? out->last_read : out->used;
	return 0;
}

/* Appends from @sp up to @end, until the buffer has @limit bytes. Returns whether more was left. */
__noinline int copy_stack_range(struct record_buffer *out, __u64 sp, __u64 end, __u32 limit)
{
	__u32 room;

	if (!out)
		return false;
	room = limit - out->used;
	out->from = sp;
	out->end = end && end - sp < room ? end : sp + room;
	out->last_read = out->used;
	for (int i = 0; i < STACK_PAGES && out->from != out->end; i++)
		copy_stack_page(out);
	out->used = out->last_read;
	return end ? end != out->end : out->used == limit;
}

struct ucontext_search {
	__u64 stack_start, stack_size, address;
	__u64 interrupted_sp, goroutine;
};

/* The frame's place depends on the CPU's vector state, so it is searched for from the top down. */
static long try_next_ucontext(__u32 index, struct ucontext_search *search)
{
	struct ucontext_head head;
	const __u64 *words = (const __u64 *)(search->address -= UCONTEXT_ALIGNMENT);

	bpf_probe_read_user(&head, sizeof(head), words);
	if (head.link || head.stack_start != search->stack_start ||
	    head.stack_size != search->stack_size)
		return 0;
	bpf_probe_read_user(&search->interrupted_sp, sizeof(*words), words + UCONTEXT_SP);
	bpf_probe_read_user(&search->goroutine, sizeof(*words), words + UCONTEXT_GOROUTINE);
	return 1;
}

/* For a handler on the alternate stack, appends the stack of the code that it has interrupted. */
static __always_inline void copy_interrupted_stack(struct record_buffer *out,
						   struct stack_copy *copy, __u32 limit)
{
	struct task_struct *task = bpf_get_current_task_btf();
	struct ucontext_search search = { task->sas_ss_sp, task->sas_ss_size };
	__u64 sp;
	__u32 start;

	if (!HAS_CALLBACKS)
		return;
	search.address = (search.stack_start + search.stack_size) & -UCONTEXT_ALIGNMENT;
	bpf_loop(SIGNAL_FRAME_MAX / UCONTEXT_ALIGNMENT, try_next_ucontext, &search, 0);
	sp = copy->interrupted_sp = search.interrupted_sp;
	if (!sp)
		return;
	start = out->used;
	copy->interrupted_full = copy_stack_range(out, sp, stack_end(sp, search.goroutine), limit);
	copy->interrupted_size = out->used - start;
}

/*
 * Appends the Python frames of the current thread, if it runs Python. A main thread cannot start an
 * interpreter without mapping memory or touching many pages, so a native one is rarely looked at.
 * Another thread may call into a running interpreter at any time.
 */
static __always_inline void copy_python_frames(struct record_buffer *out, __u32 limit)
{
	struct task_struct *task = bpf_get_current_task_btf();
	struct python_walk *walk = &out->python;
	__u64 pointer = thread_pointer(task), code = task->mm->start_code;
	__u64 identity = task->start_time + task->self_exec_id, robust_list;
	__u64 stamp = identity + (task->mm->total_vm << 32) + (task->min_flt / 16 << 16);

	if (stamp == walk->native_stamp)
		return;
	robust_list = robust_list_of(task);
	if (!pointer && !robust_list)
		return;
	/* Libraries may lie below the program, but not that low. */
	walk->lowest = code < 1ULL << 32 ? code : 1ULL << 32;
	python_read_slots(walk, pointer, robust_list);
	if (python_find_thread(walk, identity))
		python_copy_thread(out, limit);
	else if (walk->is_native && task == task->group_leader)
		walk->native_stamp = stamp;
}

/* Appends a struct stack_copy and its bytes, until the buffer has @limit bytes. */
__noinline int copy_user_stack(struct record_buffer *out, __u32 limit)
{
	struct task_struct *task = bpf_get_current_task_btf();
	const struct pt_regs *regs = registers_of(task);
	__u64 sp = stack_pointer(task, regs);
	struct stack_copy *copy;
	__u32 start;

	if (!out)
		return 0;
	copy = buffer_end(out);
	*copy = (struct stack_copy){};
	out->stack_start = start = out->used += sizeof(*copy);
	out->python.digest = 0;
	if (!task->mm)
		return 0;
	copy_python_frames(out, limit);
	copy->python_size = out->used - start;
	out->stack_start = start = out->used;
	copy->full = copy_stack_range(
		out, sp, obvious_stack_end(task, sp) ?: stack_end(sp, goroutine_register(regs)),
		limit);
	copy->size = out->used - start;
	if (is_on_alternate_stack(task, sp) && !copy->full)
		copy_interrupted_stack(out, copy, limit);
	return 0;
}
