/*
 * The kernel detaches perf events from a task that executes a setuid program or the like. For such
 * a task and its offspring, these send the forks, execs and mappings that perf would have reported.
 */
#pragma once

#include "files.h"
#include "send.h"

#define VM_EXEC 4
#define BINPRM_FLAGS_ENFORCE_NONDUMP 1

struct found_mapping {
	__u64 start, end, first_page;
	struct file *file;
};

/*
 * The first two reasons hold even if ttop has been quick to open its events again. The last covers
 * the rest, such as root regaining capabilities.
 */
static __always_inline bool exec_has_detached(struct task_struct *task,
					      struct linux_binprm *program)
{
	struct task_struct___contexts *old = (void *)task;

	if (BPF_CORE_READ_BITFIELD_PROBED(program, secureexec) ||
	    BPF_CORE_READ(program, interp_flags) & BINPRM_FLAGS_ENFORCE_NONDUMP)
		return true;
	if (bpf_core_field_exists(old->perf_event_ctxp))
		return !BPF_CORE_READ(old, perf_event_ctxp[1]);
	return !BPF_CORE_READ(task, perf_event_ctxp);
}

static long note_code_mapping(struct task_struct *task, struct vm_area_struct *area,
			      struct found_mapping *found)
{
	if (area->vm_flags & VM_EXEC)
		*found = (struct found_mapping){ area->vm_start, area->vm_end, area->vm_pgoff,
						 BPF_CORE_READ(area, vm_file) };
	return 0;
}

/* Describes the code that is mapped at @address. Returns whether there is any. */
__noinline int add_mapping(struct record_builder *builder, __u64 address)
{
	struct found_mapping found = {};
	struct file *file;

	if (!builder || !bpf_core_type_exists(struct mmap_unlock_irq_work))
		return false;
	bpf_find_vma(bpf_get_current_task_btf(), address, note_code_mapping, &found, 0);
	file = found.file;
	builder->head.args[MAPPING_START] = found.start;
	builder->head.args[MAPPING_END] = found.end;
	builder->head.args[MAPPING_FIRST_PAGE] = found.first_page;
	if (!file)
		return found.end != 0;
	builder->head.args[MAPPING_DEVICE] = BPF_CORE_READ(file, f_inode, i_sb, s_dev);
	builder->head.args[MAPPING_INODE] = BPF_CORE_READ(file, f_inode, i_ino);
	builder->head.args[MAPPING_GENERATION] = BPF_CORE_READ(file, f_inode, i_generation);
	builder->dentry = BPF_CORE_READ(file, f_path.dentry);
	builder->mount = BPF_CORE_READ(file, f_path.mnt);
	add_path(builder, 0);
	return true;
}

/* A mapping has its address in @first. A failure shows later, as a stack with no mapping. */
static __always_inline void send_task_record(struct task_state *state, __u32 kind, __u64 first,
					     __u64 second)
{
	struct record_builder *builder = this_builder();
	struct cpu_state *cpu = this_cpu();

	if (!cpu || !builder || __sync_lock_test_and_set(&cpu->busy, 1))
		return;
	builder->head = (struct record){ .kind = kind, .args = { first, second } };
	builder->out.used = sizeof(builder->head);
	ring_reserve(&cpu->ring, &builder->out);
	if (kind < RECORD_MAPPING || (want_stacks && add_mapping(builder, first)))
		output(cpu, builder, state, builder->out.used);
	*(volatile __u32 *)&cpu->busy = 0;
}

static __always_inline void send_fork(struct task_state *parent, struct task_struct *child)
{
	send_task_record(parent, RECORD_FORK,
			 visible_pid((__u64)BPF_CORE_READ(child, group_leader, thread_pid)),
			 visible_pid((__u64)BPF_CORE_READ(child, thread_pid)));
}

static __always_inline void send_mapping_if_detached(struct task_struct *task, __u64 address)
{
	struct task_state *state = bpf_task_storage_get(&states, task, NULL, 0);

	if (state && state->detached)
		send_task_record(state, RECORD_MAPPING, address, 0);
}

SEC("raw_tp/sched_process_exec")
int task_executes(struct bpf_raw_tracepoint_args *context)
{
	struct task_struct *task = bpf_get_current_task_btf();
	struct task_state *state = state_of_current(task);

	if (!state || (state->target.role != TASK_MEMBER && state->target.role != TASK_WAITING))
		return 0;
	state->detached |= exec_has_detached(task, (void *)context->args[2]);
	if (!state->detached)
		return 0;
	send_task_record(state, RECORD_EXEC, 0, 0);
	send_task_record(state, RECORD_MAPPING, task->mm->start_code, 0);
	/* The dynamic loader, if there is one. */
	send_task_record(state, RECORD_MAPPING, instruction_pointer(registers_of(task)), 0);
	send_task_record(state, RECORD_VDSO, (__u64)BPF_CORE_READ(task, mm, context.vdso), 0);
	return 0;
}
