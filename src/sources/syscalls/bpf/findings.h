/* Turns what a hook has found into a record, unless the narrowing or overload forbids it. */
#pragma once

#include "arguments.h"
#include "connects.h"
#include "send.h"

struct call_rules rules;

static __always_inline const struct call_plan *plan_of(bool compat, int number)
{
	return &rules.plans[at_most(compat, 1)][at_most((__u32)number, PLANNED_NUMBERS - 1)];
}

static __always_inline const struct call_plan *plan_of_record(const struct record *head)
{
	return plan_of(head->flags & RECORD_COMPAT, head->number);
}

__noinline int draft_fill(struct draft *draft, const struct record *head, __u32 error)
{
	const struct call_plan *plan;
	bool succeeded;

	if (!draft || !head)
		return 0;
	draft->head = *head;
	draft->used = sizeof(*head);
	if (head->kind == RECORD_SIGNAL || head->kind == RECORD_EXIT)
		return 0;
	plan = plan_of_record(head);
	succeeded = !error && head->kind != RECORD_ENTRY;
	if (head->flags & RECORD_DEFERRED)
		add_connect_address(draft);
	else if (plan->flags & PLAN_EXECUTES && succeeded)
		add_executed_path(draft, plan);
	else
		for (__u32 i = 0; i < CALL_ARGUMENTS; i++)
			add_planned_argument(draft, plan, i, succeeded);
	return 0;
}

/* An exec has a stack on entry and on failure, any other call when it returns. */
__noinline int has_stack(const struct record *head, const struct task_state *state)
{
	bool executes;

	if (!want_stacks || !head || !state || state->role != TASK_MEMBER)
		return false;
	executes = plan_of_record(head)->flags & PLAN_EXECUTES;
	if (head->kind == RECORD_CALL)
		return !executes || head->result;
	return head->kind == RECORD_ENTRY ? executes : head->kind == RECORD_SIGNAL;
}

/* Returns the room that there is for a record which passes the narrowing; -1 for any other. */
__noinline int admit(struct record *head, struct task_state *state, struct cpu_state *cpu,
		     __u32 error)
{
	enum verdict verdict = narrowing_verdict();

	if (!head || !state || !cpu || verdict == VERDICT_NO)
		return -1;
	if (verdict == VERDICT_UNKNOWN) {
		head->flags |= RECORD_UNJUDGED;
	} else if (errno_set_has(&rules.hidden, error) &&
		   plan_is_routine(plan_of_record(head), head->args[1], error)) {
		__sync_fetch_and_add(&cpu->routine_hidden, 1);
		return -1;
	} else if (rules.count_only && tally_call(head, state->pid, error, false)) {
		return -1;
	}
	return room_for(state, cpu);
}

static __always_inline void count_lost(struct cpu_state *cpu, const struct finding *finding,
				       __u32 pid)
{
	if (!finding->present)
		return;
	if (finding->head.kind == RECORD_CALL)
		tally_call(&finding->head, pid, finding->error, true);
	if (finding->head.kind != RECORD_ENTRY && finding->head.kind != RECORD_FOUND)
		__sync_fetch_and_add(&cpu->lost, 1);
}

static __always_inline void send_finding(void *context, struct cpu_state *cpu, struct draft *draft,
					 struct task_state *state, struct finding *finding)
{
	int room = admit(&finding->head, state, cpu, finding->error);
	bool with_stack;

	if (room < 0)
		return;
	if (room != ROOM_FOR_NOTHING) {
		draft_fill(draft, &finding->head, finding->error);
		with_stack = has_stack(&finding->head, state);
		if (with_stack && room != ROOM_FOR_STACK)
			draft->head.flags |= RECORD_STACK_SHED;
		if (draft_send(context, cpu, draft, state, with_stack && room == ROOM_FOR_STACK)) {
			state->entry_sent = finding->head.kind == RECORD_ENTRY;
			return;
		}
	}
	count_lost(cpu, finding, state->pid);
}

/* The other programs end in this one, so that the bulk of the code is verified only once. */
SEC("raw_tp")
int send_findings(void *context)
{
	struct task_state *state =
		bpf_task_storage_get(&states, bpf_get_current_task_btf(), NULL, 0);
	struct draft *draft = this_draft();
	struct cpu_state *cpu = this_cpu();

	if (!cpu || !draft)
		return 0;
#pragma nounroll
	for (int i = 0; i < 2 && state; i++)
		if (draft->findings[i].present)
			send_finding(context, cpu, draft, state, &draft->findings[i]);
	*(volatile __u32 *)&cpu->busy = 0;
	return 0;
}

struct {
	__uint(type, BPF_MAP_TYPE_PROG_ARRAY);
	__uint(max_entries, 1);
	__uint(key_size, sizeof(__u32));
	__array(values, int(void *));
} sender SEC(".maps") = { .values = { send_findings } };

/* Takes this CPU's draft for a finding. That fails if a preempted program has it. */
__noinline int post(const struct finding *finding, __u32 pid)
{
	struct draft *draft = this_draft();
	struct cpu_state *cpu = this_cpu();

	if (!finding || !cpu || !draft)
		return false;
	if (__sync_lock_test_and_set(&cpu->busy, 1)) {
		count_lost(cpu, finding, pid);
		return false;
	}
	draft->findings[0] = *finding;
	draft->findings[1].present = false;
	return true;
}

static __always_inline int report(void *context, const struct finding *finding, __u32 pid)
{
	if (post(finding, pid))
		bpf_tail_call(context, &sender, 0);
	return 0;
}
