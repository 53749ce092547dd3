#include "causes.h"

#include <inttypes.h>
#include <ttop/base/units.h>
#include <ttop/explain/libraries.h>
#include <unistd.h>

#include "lost_calls.h"

/* Beyond this many, the oldest goes on without its cause. */
#define MAX_HELD 65536
#define SAMPLED_THREADS 16

/* An event, or without one a gap. */
struct held {
	struct held *next;
	struct event *event;
	struct question *question;
	size_t count;
	bool has_lost_key;
	struct call_key lost_key;
	struct {
		uint64_t time_ns, count;
		int cpu;
		const char *remedy;
	} gap;
};

struct causes {
	struct syscalls *syscalls;
	struct explainer *explainer;
	struct held *first, **last;
	size_t held_count;
	uint64_t reported_skips;
	struct library_searches libraries;
	struct sampled_files {
		pid_t tid;
		uint64_t time_ns;
		const struct string *names;
	} sampled[SAMPLED_THREADS];
};

struct causes *causes_alloc(struct syscalls *syscalls)
{
	struct causes *causes = xnew(struct causes);

	*causes = (struct causes){ syscalls, explainer_alloc(), .last = &causes->first };
	return causes;
}

void causes_free(struct causes *causes)
{
	if (!causes)
		return;
	explainer_free(causes->explainer);
	library_searches_free(&causes->libraries);
	for (size_t i = 0; i < SAMPLED_THREADS; i++)
		shared_put(causes->sampled[i].names);
	free(causes);
}

void causes_note_path(struct causes *causes, pid_t pid, const char *path, bool found)
{
	if (path)
		library_searches_note(&causes->libraries, pid, path, found);
}

const struct string *causes_take_library_tries(struct causes *causes, pid_t pid)
{
	return library_searches_take(&causes->libraries, pid);
}

const struct string *causes_recall_open_files(struct causes *causes, const struct event *head,
					      const struct string *samples)
{
	struct sampled_files *last =
		&causes->sampled[(unsigned int)head->task->tid % SAMPLED_THREADS];

	if (samples) {
		shared_put(last->names);
		*last = (struct sampled_files){ head->task->tid, head->time_ns,
						shared_get(samples) };
	}
	return last->tid == head->task->tid && head->time_ns - last->time_ns < NS_PER_S ?
		       last->names :
		       NULL;
}

static void emit(struct syscalls *syscalls, const struct event *head, const struct value *values,
		 size_t count, const struct call_key *lost_key)
{
	if (!source_emit(&syscalls->source, head, values, count) && lost_key &&
	    syscalls->lost_calls)
		lost_calls_add(syscalls->lost_calls, lost_key, head->task->comm);
}

/* Emits the oldest, unless it must wait for its cause. */
static bool release_first(struct causes *causes, bool give_up)
{
	struct held *held = causes->first;
	struct value values[EVENT_MAX_VALUES];

	for (size_t slot = 0; slot < held->count; slot++)
		values[slot] = event_value(held->event, slot);
	if (held->question && !explainer_answer(causes->explainer, held->question, give_up,
						values + held->count - CAUSE_SLOTS))
		return false;
	if (held->event)
		emit(causes->syscalls, held->event, values, held->count,
		     held->has_lost_key ? &held->lost_key : NULL);
	else
		source_emit_lost(&causes->syscalls->source, held->gap.time_ns, held->gap.cpu,
				 held->gap.count, held->gap.remedy);
	causes->first = held->next;
	if (!causes->first)
		causes->last = &causes->first;
	causes->held_count--;
	shared_put(held->question);
	event_free(held->event);
	free(held);
	return true;
}

static void hold(struct causes *causes, struct held model)
{
	if (causes->held_count == MAX_HELD)
		release_first(causes, true);
	*causes->last = xnew(struct held);
	**causes->last = model;
	causes->last = &(*causes->last)->next;
	causes->held_count++;
}

void causes_emit(struct syscalls *syscalls, const struct event *head, struct value *values,
		 size_t count, const struct evidence *evidence, const struct call_key *lost_key)
{
	struct causes *causes = syscalls->causes;
	struct question *question = NULL;
	union {
		struct event event;
		struct value room[EVENT_MAX_VALUES];
	} packed;

	if (!causes || (!evidence && !causes->first)) {
		emit(syscalls, head, values, count, lost_key);
		return;
	}
	event_pack(&packed.event, head, values, count);
	if (evidence)
		question = explainer_ask(causes->explainer, &packed.event, evidence);
	if (!causes->first && (!question || explainer_answer(causes->explainer, question, false,
							     values + count - CAUSE_SLOTS))) {
		emit(syscalls, head, values, count, lost_key);
		shared_put(question);
		return;
	}
	hold(causes, (struct held){ NULL, event_copy(&packed.event), question, count, lost_key,
				    lost_key ? *lost_key : (struct call_key){ 0 } });
}

void causes_emit_lost(struct syscalls *syscalls, uint64_t time_ns, int cpu, uint64_t count,
		      const char *remedy)
{
	if (syscalls->causes)
		library_searches_free(&syscalls->causes->libraries);
	if (syscalls->causes && syscalls->causes->first)
		hold(syscalls->causes, (struct held){ .gap = { time_ns, count, cpu, remedy } });
	else
		source_emit_lost(&syscalls->source, time_ns, cpu, count, remedy);
}

void causes_after_round(struct causes *causes)
{
	if (!causes)
		return;
	while (causes->first && release_first(causes, false))
		;
	/* Only an event waits for a cause, so no gap is the first. */
	source_set_held_since(&causes->syscalls->source,
			      causes->first ? causes->first->event->time_ns : 0);
}

static void release_answered(void *causes)
{
	causes_after_round(causes);
}

void causes_finish(struct causes *causes)
{
	const useconds_t pause_us = 500;

	if (!causes)
		return;

	struct engine *engine = causes->syscalls->source.engine;

	for (capture_call(engine, release_answered, causes); causes->first; usleep(pause_us))
		capture_call(engine, release_answered, causes);

	uint64_t skipped = explainer_skipped(causes->explainer) - causes->reported_skips;

	/* The screen looks at a path when the user inspects it. */
	if (skipped && !engine_options(engine)->interactive)
		engine_notice(engine,
			      "%" PRIu64 " failures came too fast, or took too long, to look for "
			      "their causes; narrow the target, or ttop trace with -e or --errno",
			      skipped);
	causes->reported_skips += skipped;
}
