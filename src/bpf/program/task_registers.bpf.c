/* An iterator that writes a task's user registers, as the kernel saved them on entry. */
#include <ttop/callchain/stack_copy.h>

#include "kernel.h"

char licence[] SEC("license") = "Dual MIT/GPL";

struct seq_file;

/* The kernel's struct bpf_iter__task, and the start of its struct bpf_iter_meta. */
struct task_iteration {
	struct {
		struct seq_file *output;
	} * meta;
	struct task_struct *task;
};

SEC("iter/task")
int write_registers(struct task_iteration *context)
{
	struct task_struct *task = context->task;
	struct task_registers saved;

	if (!task || bpf_probe_read_kernel(saved.words, sizeof(saved.words), registers_of(task)))
		return 0;
	saved.anchors.thread_pointer = thread_pointer(task);
	saved.anchors.robust_list = robust_list_of(task);
	bpf_seq_write(context->meta->output, &saved, sizeof(saved));
	return 0;
}
