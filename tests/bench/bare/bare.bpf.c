/* The least that a tracer with durations can do: store the time of entry, and test the result. */
#include <linux/bpf.h>

#include <bpf/bpf_helpers.h>

char licence[] SEC("license") = "Dual MIT/GPL";
__u32 target;
__u64 failures;

struct {
	__uint(type, BPF_MAP_TYPE_TASK_STORAGE);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__type(key, int);
	__type(value, __u64);
} entry_times SEC(".maps");

SEC("tp_btf/sys_enter")
int enters(void *context)
{
	__u64 *time;

	if (bpf_get_current_pid_tgid() >> 32 != target)
		return 0;
	time = bpf_task_storage_get(&entry_times, bpf_get_current_task_btf(), 0,
				    BPF_LOCAL_STORAGE_GET_F_CREATE);
	if (time)
		*time = bpf_ktime_get_ns();
	return 0;
}

SEC("tp_btf/sys_exit")
int returns(__s64 *context)
{
	if (context[1] < 0 && bpf_get_current_pid_tgid() >> 32 == target)
		failures++;
	return 0;
}
