/*
 * Sends records. Under overload it sheds the stacks of known call sites first, then their rows, and
 * never counts.
 */
#pragma once

#include "src/bpf/program/shared_ring.h"

#define place_of_stack_page ring_place

#include "src/bpf/program/stack.h"
#include "src/bpf/program/stack_digest.h"
#include "task_state.h"

/* A thread that has sent this many records into a crowded ring is flooding it. */
#define FLOOD_RECORDS 16
/* In a long flood, each site sends its stack again after this time. */
#define SITE_MEMORY_NS 8000000000

/* The kernel offers its tracing helpers only to programs under a licence that suits the GPL. */
char licence[] SEC("license") = "Dual MIT/GPL";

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

/* By a call site's digest: the time of the call whose stack last went into a crowded ring. */
struct {
	__uint(type, BPF_MAP_TYPE_LRU_HASH);
	__uint(max_entries, 16384);
	__type(key, __u64);
	__type(value, __u64);
} sent_sites SEC(".maps");

/* NULL on a CPU that is not traced. */
static __always_inline struct cpu_state *this_cpu(void)
{
	__u32 number = bpf_get_smp_processor_id();
	struct cpu_state *cpu = bpf_map_lookup_elem(&cpus, &number);

	return cpu && cpu->ring.is_traced ? cpu : NULL;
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

/*
 * The last quarter of the ring is for rows, and the last eighth for threads that do not flood it. A
 * new call site may use all of it, and the last 32nd is left to those.
 */
static __always_inline int room_for(struct task_state *state, const struct cpu_state *cpu)
{
	__u64 waiting = ring_waiting(&cpu->ring), part = ring_sizes.ring_bytes / 32;

	if (waiting < 24 * part) {
		state->crowded_records = 0;
		return ROOM_FOR_STACK;
	}
	if (state->crowded_records < FLOOD_RECORDS) {
		state->crowded_records++;
		if (waiting < 30 * part)
			return ROOM_FOR_STACK;
		return waiting < 31 * part ? ROOM_FOR_ROW : ROOM_FOR_NOTHING;
	}
	return waiting < 28 * part ? ROOM_FOR_ROW : ROOM_FOR_NOTHING;
}

__noinline int look_up_ids(struct task_state *state)
{
	struct task_struct *task = (struct task_struct *)bpf_get_current_task();

	if (!state)
		return 0;
	state->kernel_tid = BPF_CORE_READ(task, pid);
	state->pid = visible_pid((__u64)BPF_CORE_READ(task, group_leader, thread_pid));
	state->tid = visible_pid((__u64)BPF_CORE_READ(task, thread_pid));
	return 0;
}

/* Sends the reserved record, of which the first @buffered bytes are in the builder. */
__noinline int output(struct cpu_state *cpu, struct record_builder *builder,
		      struct task_state *state, __u32 buffered)
{
	if (!cpu || !builder || !state)
		return false;
	if (state->kernel_tid != bpf_get_current_task_btf()->pid)
		look_up_ids(state);
	builder->head.lost = cpu->lost;
	return ring_commit(&cpu->ring, &builder->out, buffered, state->pid, state->tid);
}

/* The last item of a record, since most of it may lie in the ring already. */
static __always_inline void add_stack(struct record_builder *builder)
{
	item_begin(builder, ITEM_STACK, 0);
	bpf_probe_read_kernel(buffer_end(&builder->out), PT_REGS_WORDS * 8,
			      registers_of(bpf_get_current_task_btf()));
	builder->out.used += PT_REGS_WORDS * 8;
	copy_user_stack(&builder->out, RECORD_LIMIT);
	item_end(builder, 0);
}

/* Sends the record with its stack, unless its site has sent one lately. */
__noinline int output_if_new_site(struct cpu_state *cpu, struct record_builder *builder,
				  struct task_state *state)
{
	const __u64 *sent_ns;
	__u64 site, entry_ns;

	if (!builder)
		return false;
	entry_ns = builder->head.entry_ns;
	site = digest_stack(&builder->out) + (builder->head.number << 12) +
	       (builder->head.result < 0 ? -builder->head.result : 0);
	sent_ns = bpf_map_lookup_elem(&sent_sites, &site);
	if ((sent_ns && entry_ns < *sent_ns + SITE_MEMORY_NS) ||
	    !output(cpu, builder, state, builder->out.used))
		return false;
	bpf_map_update_elem(&sent_sites, &site, &entry_ns, BPF_ANY);
	return true;
}

/* The helper is slow. Only a name that is matched needs the zeros that it puts after the end. */
static __always_inline void add_comm(struct record *head)
{
	const __u64 *words = (const void *)bpf_get_current_task_btf()->comm;

	if (target.by_comm || head->kind == RECORD_EXIT) {
		read_comm(head->comm, head->kind == RECORD_EXIT);
		return;
	}
	barrier_var(words);
	((__u64 *)head->comm)[0] = words[0];
	((__u64 *)head->comm)[1] = words[1];
}

/* Completes the record and sends as much of it as there is @room for. */
static __always_inline bool finish_and_send(struct cpu_state *cpu, struct record_builder *builder,
					    struct task_state *state, bool with_stack, int room)
{
	__u64 identity = identity_of(bpf_get_current_task_btf());
	__u32 without_stack;
	bool sent = false;

	builder->head.cgroup = bpf_get_current_cgroup_id();
	add_comm(&builder->head);
	if (identity != state->described)
		add_identity(builder);
	ring_reserve(&cpu->ring, &builder->out);
	without_stack = builder->out.used;
	if (with_stack) {
		builder->out.ring.takes_stack = room == ROOM_FOR_STACK;
		add_stack(builder);
		sent = room == ROOM_FOR_STACK ?
			       output(cpu, builder, state, builder->out.stack_start) :
			       output_if_new_site(cpu, builder, state);
		builder->out.used = without_stack;
		builder->head.flags |= RECORD_STACK_SHED;
	}
	if (!sent && room != ROOM_FOR_NOTHING)
		sent = output(cpu, builder, state, without_stack);
	if (sent)
		state->described = identity;
	return sent;
}
