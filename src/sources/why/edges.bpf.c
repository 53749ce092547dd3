/* Entries to and returns from the watched functions, in watched threads and their children. */
#include "src/bpf/program/rings.h"
#include "src/sources/why/edge_record.h"

#include <asm/ptrace.h>

#include <bpf/bpf_tracing.h>

struct task_struct {
	int pid;
} __attribute__((preserve_access_index));

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(max_entries, 32768);
	__type(key, __u32);
	__type(value, __u8);
} threads SEC(".maps");

static __always_inline int send(void *context, __u64 return_address, __u64 value)
{
	__u32 tid = bpf_get_current_pid_tgid();

	if (!bpf_map_lookup_elem(&threads, &tid))
		return 0;

	struct edge_record record = { bpf_get_func_ip(context), return_address, value };

	bpf_perf_event_output(context, &rings, BPF_F_CURRENT_CPU, &record, sizeof(record));
	return 0;
}

SEC("kprobe.multi")
int on_entry(struct pt_regs *context)
{
	return send(context, 0, 0);
}

SEC("kretprobe.multi")
int on_return(struct pt_regs *context)
{
	return send(context, PT_REGS_IP(context), PT_REGS_RC(context));
}

SEC("tp_btf/sched_process_fork")
int BPF_PROG(on_fork, struct task_struct *parent, struct task_struct *child)
{
	__u32 parent_tid = parent->pid, child_tid = child->pid;
	__u8 present = 1;

	if (bpf_map_lookup_elem(&threads, &parent_tid))
		bpf_map_update_elem(&threads, &child_tid, &present, BPF_ANY);
	return 0;
}

SEC("tp_btf/sched_process_exit")
int BPF_PROG(on_exit, struct task_struct *task)
{
	__u32 tid = task->pid;

	bpf_map_delete_elem(&threads, &tid);
	return 0;
}
