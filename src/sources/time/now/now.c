#include "now.h"

#include <unistd.h>

#include "look_events.h"

#define LOOK_INTERVAL_NS (500 * NS_PER_MS)
/* Looks take at most one part in this many of a CPU, unless they would come too seldom then. */
#define CPU_SHARE 30
#define LONGEST_INTERVAL_NS (10 * NS_PER_S)
#define ANSWER_POLL_NS (10 * NS_PER_MS)

struct time_now {
	struct time_source *time;

	/* In capture. */
	uint64_t next_step_ns;
	struct look_events events;

	/* On the control thread. */
	bool runs, has_told_limit;
	struct explainer *explainer;
	struct observer *observer;
	struct question *question; /* of the look that is under way */
	struct id_list avoided;
	uint64_t began_ns, earlier_cost_ns;
};

struct time_now *time_now_alloc(struct time_source *time)
{
	struct time_now *now = xnew(struct time_now);

	now->time = now->events.time = time;
	now->next_step_ns = UINT64_MAX;
	now->explainer = explainer_alloc();
	return now;
}

void time_now_free(struct time_now *now)
{
	explainer_free(now->explainer);
	free(now);
}

static void list_threads(void *context)
{
	struct time_now *now = context;

	threads_list_targeted(engine_threads(now->time->source.engine), &now->observer->tids);
}

static void begin_look(struct time_now *now, bool is_last)
{
	struct engine *engine = now->time->source.engine;
	struct observer *observer = now->observer;

	observer->tids.count = 0;
	if (!target_is_system(engine_target(engine)) && !engine_waiting_command(engine))
		capture_call(engine, list_threads, now);
	vector_free(&observer->avoided);
	observer->avoided = id_list_copy(&now->avoided);
	observer->wants_stacks = engine_options(engine)->max_stack;
	observer->is_last = is_last;
	now->began_ns = monotonic_ns();
	now->question = explainer_post(now->explainer, observer_look, observer, true);
}

/* The thread that hangs keeps the observer. */
static void abandon_look(struct time_now *now)
{
	pid_t pid = now->observer->reading;

	if (pid && !id_list_has(&now->avoided, pid)) {
		id_list_add(&now->avoided, pid);
		engine_notice(now->time->source.engine,
			      "reading the memory or files of pid %d takes too long, so its "
			      "ongoing waits "
			      "have no stack or holder",
			      pid);
	}
	shared_put(now->observer);
	now->observer = observer_alloc(engine_target(now->time->source.engine));
}

static void deliver(struct time_now *now)
{
	struct observer *observer = now->observer;

	vector_for_each(waiter, &observer->threads) {
		struct observed_thread *thread = observed_of(*waiter);

		thread->switched_ns =
			thread->is_traced ? time_waiting_since(now->time, (*waiter)->tid) : 0;
	}
	look_events_emit(&now->events, observer, now->began_ns);
	observer_drop_stacks(observer);
	if (observer->left_out && !now->has_told_limit)
		engine_notice(
			now->time->source.engine,
			"only %d threads are looked at, so waits of %zu more are missing until "
			"they end; narrow the target",
			MAX_OBSERVED_THREADS, observer->left_out);
	now->has_told_limit |= observer->left_out != 0;
}

/* Returns false while the look goes on. */
static bool end_look(struct time_now *now)
{
	struct value unused[CAUSE_SLOTS];

	if (!now->question)
		return true;
	if (!explainer_answer(now->explainer, now->question, false, unused))
		return false;
	if (question_was_answered(now->question))
		deliver(now);
	else
		abandon_look(now);
	shared_put(now->question);
	now->question = NULL;
	return true;
}

static void await_look(struct time_now *now)
{
	const useconds_t pause_us = 500;

	while (!end_look(now))
		usleep(pause_us);
}

static void step(void *context)
{
	struct time_now *now = context;
	uint64_t pause_ns = ANSWER_POLL_NS;

	if (!now->runs)
		return;
	if (!now->question) {
		begin_look(now, false);
	} else if (end_look(now)) {
		/* One costly look has only read symbols, or met new waits. */
		uint64_t cost_ns = MIN(now->observer->cost_ns, now->earlier_cost_ns);

		now->earlier_cost_ns = now->observer->cost_ns;
		pause_ns = CLAMP(cost_ns * CPU_SHARE, LOOK_INTERVAL_NS, LONGEST_INTERVAL_NS);
	}
	capture_set(now->time->source.engine, now->next_step_ns, monotonic_ns() + pause_ns);
}

void time_now_after_round(struct time_now *now, uint64_t handled_ns)
{
	now->events.handled_ns = handled_ns;
	if (handled_ns < now->next_step_ns)
		return;
	now->next_step_ns = UINT64_MAX;
	engine_post(now->time->source.engine, step, now);
}

void time_now_start(struct time_now *now)
{
	if (now->time->config.on_cpu_only)
		return;
	now->runs = true;
	now->observer = observer_alloc(engine_target(now->time->source.engine));
	step(now);
}

void time_now_disable(struct time_now *now)
{
	await_look(now);
	now->time->backend->disable(now->time->backend);
	if (now->runs)
		begin_look(now, true);
	now->runs = false;
}

void time_now_stop(struct time_now *now)
{
	await_look(now);
	shared_put(now->observer);
	now->observer = NULL;
	vector_free(&now->avoided);
	look_events_clear(&now->events);
}
