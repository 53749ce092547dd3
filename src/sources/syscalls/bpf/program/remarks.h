/* Keeps what the kernel announces about a refusal while a traced thread is in a call. */
#pragma once

#include "kernel_log.h"

struct remarks {
	struct remark_facts facts;
	__u64 text_ns, capability_ns;
	__u32 netlink_sequence; /* of the request that the text is about */
};

struct {
	__uint(type, BPF_MAP_TYPE_TASK_STORAGE);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__type(key, int);
	__type(value, struct remarks);
} remarks SEC(".maps");

static __always_inline struct remarks *remarks_so_far(void)
{
	return bpf_task_storage_get(&remarks, bpf_get_current_task_btf(), NULL, 0);
}

static __always_inline struct remarks *remarks_of_member(void)
{
	struct task_struct *task = bpf_get_current_task_btf();
	const struct task_state *state = bpf_task_storage_get(&states, task, NULL, 0);

	return state && state->target.role == TASK_MEMBER ?
		       bpf_task_storage_get(&remarks, task, NULL, BPF_LOCAL_STORAGE_GET_F_CREATE) :
		       NULL;
}

/* It fires even if the program has not asked for the text, and also in some ioctls. */
SEC("raw_tp")
int kernel_gives_reason(__u64 *context)
{
	struct remarks *kept = remarks_of_member();

	if (!kept)
		return 0;
	kept->text_ns = bpf_ktime_get_ns();
	bpf_probe_read_kernel_str(kept->facts.text, sizeof(kept->facts.text), (void *)context[0]);
	return 0;
}

SEC("raw_tp")
int capability_is_checked(__u64 *context)
{
	struct remarks *kept = (int)context[4] ? remarks_of_member() : NULL;

	if (!kept)
		return 0;
	kept->capability_ns = bpf_ktime_get_ns();
	kept->facts.capability = context[3];
	return 0;
}

/* Adds those since the record's time of entry. */
__noinline int add_remarks(struct record_builder *builder)
{
	const struct remarks *kept = remarks_so_far();
	const struct logged_text *logged;
	struct remark_facts *out;

	if (!builder || !builder->head.entry_ns)
		return 0;
	logged = logged_since(builder->head.entry_ns);
	if (!kept && !logged)
		return 0;
	item_begin(builder, ITEM_REMARK_FACTS, 0);
	out = buffer_end(&builder->out);
	*out = (struct remark_facts){};
	if (kept && kept->capability_ns >= builder->head.entry_ns) {
		out->capability = kept->facts.capability;
		out->lacked_capability = true;
	}
	if (kept && kept->text_ns >= builder->head.entry_ns) {
		bpf_probe_read_kernel(out->text, sizeof(out->text), kept->facts.text);
	} else if (logged) {
		bpf_probe_read_kernel(out->text, at_most(logged->length, sizeof(out->text)),
				      logged->text);
		out->is_from_log = true;
	}
	builder->out.used += sizeof(*out);
	item_end(builder, 0);
	return 0;
}
