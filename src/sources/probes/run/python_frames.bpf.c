/* Runs just before perf takes a probe's sample, and sends the thread's Python frames. */
#include "python_record.h"
#include "src/bpf/program/perf_target.h"
#include "src/bpf/program/rings.h"
#include "src/bpf/program/stack.h"

#define KEEP_SAMPLE 1

/* When frames were last left out. */
__u64 failed_ns;

struct guarded_buffer {
	struct record_buffer out;
	__u32 busy; /* a uprobe's program can be preempted */
};

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(key_size, sizeof(__u32));
	__uint(value_size, sizeof(struct guarded_buffer));
} buffers SEC(".maps");

static __always_inline int send(void *context)
{
	struct task_struct *task = bpf_get_current_task_btf();
	__u32 cpu = bpf_get_smp_processor_id();
	struct guarded_buffer *buffer = bpf_map_lookup_elem(&buffers, &cpu);
	struct python_record *record;

	if (!buffer || !task->mm || !may_be_target(task))
		return KEEP_SAMPLE;
	if (__sync_lock_test_and_set(&buffer->busy, 1)) {
		failed_ns = bpf_ktime_get_ns();
		return KEEP_SAMPLE;
	}
	record = (void *)buffer->out.bytes;
	buffer->out.used = sizeof(*record);
	copy_python_frames(&buffer->out, PYTHON_RECORD_MAX_BYTES);
	*record = (struct python_record){ stack_pointer(task, registers_of(task)),
					  buffer->out.used - sizeof(*record) };
	if (record->size &&
	    bpf_perf_event_output(context, &rings, BPF_F_CURRENT_CPU, record,
				  at_most(buffer->out.used, PYTHON_RECORD_MAX_BYTES)))
		failed_ns = bpf_ktime_get_ns();
	*(volatile __u32 *)&buffer->busy = 0;
	return KEEP_SAMPLE;
}

/* Also for uprobes. */
SEC("kprobe")
int before_probe(void *context)
{
	return send(context);
}

SEC("tracepoint")
int before_tracepoint(void *context)
{
	return send(context);
}
