/* Completes and sends the records that hooks have queued, unless they are filtered or shed. */
#pragma once

#include "arguments.h"
#include "connects.h"
#include "deaths.h"
#include "messages.h"
#include "send.h"

static __always_inline const struct call_plan *plan_of(bool compat, int number)
{
	return &rules.plans[at_most(compat, 1)][at_most((__u32)number, PLANNED_NUMBERS - 1)];
}

static __always_inline const struct operation_plan *operation_plan_of(__u32 opcode)
{
	return &rules.operations[at_most(opcode, URING_OPCODES - 1)];
}

static __always_inline const struct call_plan *plan_of_record(const struct record *head)
{
	if (want_causes && record_is_operation(head))
		return &operation_plan_of(head->number)->call;
	return plan_of(head->flags & RECORD_COMPAT, head->number);
}

__noinline int add_note(struct record_builder *builder)
{
	__u64 size = builder ? at_most(builder->note_size, sizeof(builder->note)) : 0;

	if (!want_causes || !builder)
		return 0;
	bpf_probe_read_kernel(begin_facts(builder, ITEM_NOTE), size, &builder->note);
	end_facts(builder, size);
	return record_is_operation(&builder->head) ? 0 : add_descriptor(builder, 0, -1);
}

__noinline int fill_record(struct record_builder *builder, const struct record *head, __u32 error)
{
	const struct call_plan *plan;
	bool succeeded;

	if (!builder || !head)
		return 0;
	builder->head = *head;
	builder->out.used = sizeof(*head);
	if (head->kind == RECORD_IDENTITY || head->flags & RECORD_QUIET)
		return 0;
	if (head->kind == RECORD_MESSAGE)
		return add_message(builder);
	if (head->kind == RECORD_SIGNAL || head->kind == RECORD_EXIT)
		return add_death_facts(builder);
	if (want_causes && head->kind >= RECORD_SUBMISSION)
		add_note(builder);
	plan = plan_of_record(head);
	succeeded = !error && head->kind != RECORD_ENTRY && head->kind != RECORD_SUBMISSION;
	if (head->flags & RECORD_DEFERRED)
		add_connect_address(builder);
	else if (plan->flags & PLAN_EXECUTES && succeeded)
		add_executed_path(builder, plan);
	else
		for (__u32 i = 0; i < CALL_ARGUMENTS; i++)
			if (plan->captures[i].kind &&
			    (plan->captures[i].kind != CAPTURE_DIRFD || (int)head->args[i] >= 0))
				add_planned_argument(builder, plan, i, succeeded);
	return 0;
}

__noinline int add_cause_facts(struct record_builder *builder, struct task_state *state,
			       __u32 error)
{
	const struct call_plan *plan = builder ? plan_of_record(&builder->head) : NULL;

	if (!want_causes || !builder || !plan_has_cause(plan, builder->head.args[1], error))
		return 0;
	if (!plan_is_routine(plan, builder->head.args[1], error))
		expect_messages();
	return add_failure_facts(builder, state, plan, error);
}

/* An exec has a stack on entry and on failure, any other call when it returns. */
static __always_inline bool has_stack(const struct record *head, const struct task_state *state)
{
	bool executes;

	if (!want_stacks || state->target.role != TASK_MEMBER)
		return false;
	if (head->kind >= RECORD_SUBMISSION)
		return !(head->flags & RECORD_NO_STACK);
	executes = plan_of_record(head)->flags & PLAN_EXECUTES;
	if (head->kind == RECORD_CALL)
		return !executes || head->result;
	return head->kind == RECORD_ENTRY ? executes : head->kind == RECORD_SIGNAL;
}

/* Applies the filters. Returns -1 if the record is not wanted, or else its enum room. */
__noinline int filter_record(struct record *head, struct task_state *state, struct cpu_state *cpu,
			     __u32 error)
{
	/* An operation has been matched at its submission, perhaps in another thread. */
	enum match match =
		!target_has_filters() || (want_causes && head && record_is_operation(head)) ?
			MATCH_YES :
			match_current_task(head && head->kind == RECORD_EXIT);

	if (!head || !state || !cpu || match == MATCH_NO)
		return -1;
	if (match == MATCH_UNKNOWN) {
		head->flags |= RECORD_UNCHECKED;
	} else if (errno_set_has(&rules.hidden, error) &&
		   plan_is_routine(plan_of_record(head), head->args[1], error)) {
		__sync_fetch_and_add(&cpu->routine_hidden, 1);
		return -1;
	} else if (rules.count_only && count_unsent(head, state->target.pid, error, false)) {
		return -1;
	}
	return room_for(state, cpu);
}

static __always_inline void count_lost(struct cpu_state *cpu, const struct pending_record *pending,
				       __u32 pid)
{
	if (!pending->present)
		return;
	if (pending->head.kind == RECORD_CALL)
		count_unsent(&pending->head, pid, pending->error, true);
	if (record_makes_row(&pending->head))
		__sync_fetch_and_add(&cpu->lost, 1);
}

static __always_inline void send_one(struct cpu_state *cpu, struct record_builder *builder,
				     struct task_state *state, struct pending_record *pending)
{
	int room = filter_record(&pending->head, state, cpu, pending->error);
	bool with_stack;

	if (room < 0 || (pending->head.kind == RECORD_MESSAGE && room != ROOM_FOR_STACK))
		return;
	with_stack = has_stack(&pending->head, state);
	if (room != ROOM_FOR_NOTHING || with_stack) {
		fill_record(builder, &pending->head, pending->error);
		if (want_causes && pending->error)
			add_cause_facts(builder, state, pending->error);
		if (finish_and_send(cpu, builder, state, with_stack, room)) {
			state->entry_sent |= pending->head.kind == RECORD_ENTRY;
			return;
		}
	}
	count_lost(cpu, pending, state->target.pid);
}

/* The other programs end in this one, so that the bulk of the code is verified only once. */
SEC("raw_tp")
int send_pending(void *context)
{
	struct task_state *state =
		bpf_task_storage_get(&states, bpf_get_current_task_btf(), NULL, 0);
	struct record_builder *builder = this_builder();
	struct cpu_state *cpu = this_cpu();

	if (!cpu || !builder)
		return 0;
#pragma nounroll
	for (int i = 0; i < 2 && state; i++)
		if (builder->pending[i].present)
			send_one(cpu, builder, state, &builder->pending[i]);
	*(volatile __u32 *)&cpu->busy = 0;
	return 0;
}

struct {
	__uint(type, BPF_MAP_TYPE_PROG_ARRAY);
	__uint(max_entries, 1);
	__uint(key_size, sizeof(__u32));
	__array(values, int(void *));
} sender SEC(".maps") = { .values = { send_pending } };

/* Reserves this CPU's builder for a record. That fails if a preempted program has it. */
__noinline int queue_record(const struct pending_record *pending, __u32 pid)
{
	struct record_builder *builder = this_builder();
	struct cpu_state *cpu = this_cpu();

	if (!pending || !cpu || !builder)
		return false;
	if (__sync_lock_test_and_set(&cpu->busy, 1)) {
		count_lost(cpu, pending, pid);
		return false;
	}
	builder->pending[0] = *pending;
	builder->pending[1].present = false;
	builder->file = NULL;
	return true;
}

/*
 * The same for a record with a note, which the caller then fills in. A record on the stack would be
 * too much for Linux 6.1, which allows 512 bytes for all functions together.
 */
__noinline int queue_blank_record(__u32 kind, __u32 note_size)
{
	struct record_builder *builder = this_builder();
	struct cpu_state *cpu = this_cpu();

	if (!cpu || !builder)
		return false;
	if (__sync_lock_test_and_set(&cpu->busy, 1)) {
		__sync_fetch_and_add(&cpu->lost, kind != RECORD_SUBMISSION);
		return false;
	}
	__builtin_memset(&builder->pending[0], 0, sizeof(builder->pending[0]));
	builder->pending[0].head.kind = kind;
	builder->pending[0].present = true;
	builder->pending[1].present = false;
	builder->note_size = note_size;
	return true;
}

static __always_inline int queue_and_send(void *context, const struct pending_record *pending,
					  __u32 pid)
{
	if (queue_record(pending, pid))
		bpf_tail_call(context, &sender, 0);
	return 0;
}
