/* Sends records, and under overload sheds stacks first, then rows, never counts. */
#pragma once

#include "src/bpf/program/rings.h"
#include "src/bpf/program/stack.h"
#include "task_state.h"

/* A thread that has sent this many records into a crowded ring is flooding it. */
#define FLOOD_RECORDS 16
/* What perf puts around a record. */
#define SAMPLE_OVERHEAD 56

const volatile bool want_stacks;

/* These two have an entry for each CPU. A per-CPU map can be neither so large nor mapped. */
struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__type(key, __u32);
	__type(value, struct record_builder);
} builders SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(map_flags, BPF_F_MMAPABLE);
	__type(key, __u32);
	__type(value, struct cpu_state);
} cpus SEC(".maps");

/* Counts of the calls that are not sent. When it is full, the next map has them under pid 0. */
struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(max_entries, 8192);
	__type(key, struct call_key);
	__type(value, struct call_counts);
} unsent_calls SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(max_entries, 2048);
	__type(key, struct call_key);
	__type(value, struct call_counts);
} unsent_overflow SEC(".maps");

/* NULL on a CPU that is not traced. */
static __always_inline struct cpu_state *this_cpu(void)
{
	__u32 number = bpf_get_smp_processor_id();
	struct cpu_state *cpu = bpf_map_lookup_elem(&cpus, &number);

	return cpu && cpu->ring_bytes ? cpu : NULL;
}

static __always_inline struct record_builder *this_builder(void)
{
	__u32 number = bpf_get_smp_processor_id();

	return bpf_map_lookup_elem(&builders, &number);
}

static __always_inline struct call_counts *counts_in(void *map, const struct call_key *key)
{
	struct call_counts *counts = bpf_map_lookup_elem(map, key), first = {};

	if (counts)
		return counts;
	bpf_get_current_comm(first.comm, sizeof(first.comm));
	bpf_map_update_elem(map, key, &first, BPF_NOEXIST);
	return bpf_map_lookup_elem(map, key);
}

/* Returns whether there was room. */
__noinline int count_unsent(const struct record *head, __u32 pid, __u32 error, int last_resort)
{
	struct call_key key = { .pid = pid, .error = error };
	struct call_counts *counts;

	if (!head)
		return 0;
	key.number = head->number;
	key.compat = head->flags & RECORD_COMPAT;
	counts = counts_in(&unsent_calls, &key);
	key.pid = 0;
	if (!counts && last_resort)
		counts = counts_in(&unsent_overflow, &key);
	if (!counts)
		return 0;
	__sync_fetch_and_add(&counts->calls, 1);
	__sync_fetch_and_add(&counts->total_ns, head->duration_ns);
	if (head->duration_ns > counts->max_ns)
		counts->max_ns = head->duration_ns;
	return 1;
}

enum room {
	ROOM_FOR_NOTHING,
	ROOM_FOR_ROW,
	ROOM_FOR_STACK,
};

/* The last quarter of the ring is for rows, and the last eighth for threads that do not flood it.
 */
__noinline int room_for(struct task_state *state, const struct cpu_state *cpu)
{
	__u64 waiting, eighth;

	if (!state || !cpu)
		return ROOM_FOR_NOTHING;
	waiting = cpu->sent_bytes - cpu->handled_bytes;
	eighth = cpu->ring_bytes / 8;
	if (waiting < 6 * eighth) {
		state->crowded_records = 0;
		return ROOM_FOR_STACK;
	}
	if (state->crowded_records < FLOOD_RECORDS) {
		state->crowded_records++;
		return waiting < 7 * eighth + eighth / 2 ? ROOM_FOR_STACK : ROOM_FOR_ROW;
	}
	return waiting < 7 * eighth ? ROOM_FOR_ROW : ROOM_FOR_NOTHING;
}

static __always_inline bool output(void *context, struct cpu_state *cpu,
				   struct record_builder *builder)
{
	const __u64 skipped = sizeof(builder->head.perf_size);
	__u64 size = at_most(builder->out.used - skipped, RECORD_LIMIT);

	builder->head.lost = cpu->lost;
	builder->head.position = cpu->sent_bytes + size + SAMPLE_OVERHEAD;
	if (bpf_perf_event_output(context, &rings, BPF_F_CURRENT_CPU, builder->out.bytes + skipped,
				  size))
		return false;
	cpu->sent_bytes = builder->head.position;
	return true;
}

static __always_inline void add_stack(struct record_builder *builder)
{
	item_begin(builder, ITEM_STACK, 0);
	bpf_probe_read_kernel(buffer_end(&builder->out), PT_REGS_WORDS * 8,
			      registers_of(bpf_get_current_task_btf()));
	builder->out.used += PT_REGS_WORDS * 8;
	copy_user_stack(&builder->out, RECORD_LIMIT);
	item_end(builder, 0);
}

/* Completes the record and sends it. */
static __always_inline bool finish_and_send(void *context, struct cpu_state *cpu,
					    struct record_builder *builder,
					    struct task_state *state, bool with_stack)
{
	__u64 identity = identity_of(bpf_get_current_task_btf());
	__u32 without_stack;
	bool sent;

	builder->head.cgroup = bpf_get_current_cgroup_id();
	read_comm(builder->head.comm, builder->head.kind == RECORD_EXIT);
	if (identity != state->described)
		add_identity(builder);
	without_stack = builder->out.used;
	if (with_stack)
		add_stack(builder);
	sent = output(context, cpu, builder);
	if (!sent && builder->out.used != without_stack) {
		builder->out.used = without_stack;
		builder->head.flags |= RECORD_STACK_SHED;
		sent = output(context, cpu, builder);
	}
	if (sent)
		state->described = identity;
	return sent;
}
