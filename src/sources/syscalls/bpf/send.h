/* Sends records, and under overload sheds stacks first, then rows, never counts. */
#pragma once

#include "stack.h"
#include "target.h"

/* A thread that has sent this many records into a crowded ring is flooding it. */
#define FLOOD_RECORDS 16
/* What perf puts around a record. */
#define SAMPLE_OVERHEAD 56

const volatile bool want_stacks;

struct {
	__uint(type, BPF_MAP_TYPE_PERF_EVENT_ARRAY);
	__type(key, int);
	__type(value, int);
} rings SEC(".maps");

/* These two have an entry for each CPU. A per-CPU map can be neither so large nor mapped. */
struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, struct draft);
} drafts SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(map_flags, BPF_F_MMAPABLE);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, struct cpu_state);
} cpus SEC(".maps");

/* Calls that are not sent. When it is full, the next one counts them under pid 0. */
struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(max_entries, 8192);
	__type(key, struct tally_key);
	__type(value, struct tally);
} tallies SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(max_entries, 2048);
	__type(key, struct tally_key);
	__type(value, struct tally);
} spare_tallies SEC(".maps");

/* NULL on a CPU that is not traced. */
static __always_inline struct cpu_state *this_cpu(void)
{
	__u32 number = bpf_get_smp_processor_id();
	struct cpu_state *cpu = bpf_map_lookup_elem(&cpus, &number);

	return cpu && cpu->ring_bytes ? cpu : NULL;
}

static __always_inline struct draft *this_draft(void)
{
	__u32 number = bpf_get_smp_processor_id();

	return bpf_map_lookup_elem(&drafts, &number);
}

static __always_inline struct tally *tally_in(void *map, const struct tally_key *key)
{
	struct tally *tally = bpf_map_lookup_elem(map, key), first = {};

	if (tally)
		return tally;
	bpf_get_current_comm(first.comm, sizeof(first.comm));
	bpf_map_update_elem(map, key, &first, BPF_NOEXIST);
	return bpf_map_lookup_elem(map, key);
}

/* Returns whether there was room. */
__noinline int tally_call(const struct record *head, __u32 pid, __u32 error, int last_resort)
{
	struct tally_key key = { .pid = pid, .error = error };
	struct tally *tally;

	if (!head)
		return 0;
	key.number = head->number;
	key.compat = head->flags & RECORD_COMPAT;
	tally = tally_in(&tallies, &key);
	key.pid = 0;
	if (!tally && last_resort)
		tally = tally_in(&spare_tallies, &key);
	if (!tally)
		return 0;
	__sync_fetch_and_add(&tally->calls, 1);
	__sync_fetch_and_add(&tally->total_ns, head->duration_ns);
	if (head->duration_ns > tally->max_ns)
		tally->max_ns = head->duration_ns;
	return 1;
}

enum room {
	ROOM_FOR_NOTHING,
	ROOM_FOR_ROW,
	ROOM_FOR_STACK,
};

/* The last quarter of the ring is for rows, and the last eighth for those who ask seldom. */
__noinline int room_for(struct task_state *state, const struct cpu_state *cpu)
{
	__u64 waiting, eighth;

	if (!state || !cpu)
		return ROOM_FOR_NOTHING;
	waiting = cpu->sent_bytes - cpu->handled_bytes;
	eighth = cpu->ring_bytes / 8;
	if (waiting < 6 * eighth) {
		state->pressed = 0;
		return ROOM_FOR_STACK;
	}
	if (state->pressed < FLOOD_RECORDS) {
		state->pressed++;
		return waiting < 7 * eighth + eighth / 2 ? ROOM_FOR_STACK : ROOM_FOR_ROW;
	}
	return waiting < 7 * eighth ? ROOM_FOR_ROW : ROOM_FOR_NOTHING;
}

static __always_inline bool output(void *context, struct cpu_state *cpu, struct draft *draft)
{
	const __u64 skipped = sizeof(draft->head.perf_size);
	__u64 size = at_most(draft->used - skipped, RECORD_LIMIT);

	draft->head.lost = cpu->lost;
	draft->head.position = cpu->sent_bytes + size + SAMPLE_OVERHEAD;
	if (bpf_perf_event_output(context, &rings, BPF_F_CURRENT_CPU, draft->bytes + skipped, size))
		return false;
	cpu->sent_bytes = draft->head.position;
	return true;
}

/* Completes the draft and sends it. */
static __always_inline bool draft_send(void *context, struct cpu_state *cpu, struct draft *draft,
				       struct task_state *state, bool with_stack)
{
	__u64 identity = identity_of(bpf_get_current_task_btf());
	__u32 without_stack;
	bool sent;

	draft->head.cgroup = bpf_get_current_cgroup_id();
	bpf_get_current_comm(draft->head.comm, sizeof(draft->head.comm));
	if (identity != state->described)
		add_identity(draft);
	without_stack = draft->used;
	if (with_stack)
		add_stack(draft);
	sent = output(context, cpu, draft);
	if (!sent && draft->used != without_stack) {
		draft->used = without_stack;
		draft->head.flags |= RECORD_STACK_SHED;
		sent = output(context, cpu, draft);
	}
	if (sent)
		state->described = identity;
	return sent;
}
