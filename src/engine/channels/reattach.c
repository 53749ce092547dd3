#include <stdio.h>
#include <ttop/base/units.h>
#include <ttop/engine/capture.h>
#include <ttop/engine/current_target.h>
#include <ttop/engine/notices.h>
#include <ttop/engine/reattach.h>
#include <ttop/kernel/machine.h>

#include "src/engine/engine_private.h"

/* /proc rounds the start of a task down to a clock tick. */
#define START_TIME_ERROR_NS (20 * NS_PER_MS)
/* A program that forks all the time must be traced at some point. */
#define MAX_RETRIES 4

struct reattachment {
	/* The control thread changes it in capture. The engine's own task records come first. */
	VECTOR(struct task_events *) registered;
	/* Only for the control thread. */
	bool told_of_failure;
	int retries;
	/* In capture. */
	bool posted, told_of_gap;
};

struct registration {
	struct reattachment *reattachment;
	struct task_events *events;
};

/* One pass over the threads that have lost their events. */
struct pass {
	struct engine *engine;
	struct id_list tids, ended, offspring, newborn;
	uint64_t since_ns;
	struct source *failed;
	struct error failure;
};

struct reattachment *reattachment_alloc(void)
{
	return xnew(struct reattachment);
}

void reattachment_free(struct reattachment *reattachment)
{
	vector_free(&reattachment->registered);
	free(reattachment);
}

static void add_events(void *context)
{
	const struct registration *change = context;

	vector_push(&change->reattachment->registered, change->events);
}

static void remove_events(void *context)
{
	const struct registration *change = context;

	for (size_t i = change->reattachment->registered.count; i-- > 0;)
		if (change->reattachment->registered.items[i] == change->events)
			vector_remove(&change->reattachment->registered, i, 1);
}

void task_events_register(struct engine *engine, struct task_events *events)
{
	capture_call(engine, add_events, &(struct registration){ engine->reattachment, events });
}

void task_events_unregister(struct engine *engine, struct task_events *events)
{
	capture_call(engine, remove_events, &(struct registration){ engine->reattachment, events });
}

void reattachment_mark_gaps(struct engine *engine, struct thread *thread, uint64_t time_ns)
{
	struct reattachment *reattachment = engine->reattachment;
	char *cause = xasprintf("the start of %s/%d is missing: the kernel detaches perf events "
				"from a setuid, setgid, file-capability or execute-only program",
				thread_task(thread)->comm, thread_pid(thread));

	vector_for_each(events, &reattachment->registered) {
		if (!(*events)->source)
			continue;
		source_emit_gap((*events)->source, time_ns, cause);
		if (!reattachment->told_of_gap)
			engine_notice(engine, "%s", cause);
		reattachment->told_of_gap = true;
	}
	free(cause);
}

static void take_threads(void *context)
{
	struct pass *pass = context;

	pass->since_ns = threads_take_detached(pass->engine->threads, &pass->tids);
}

static void mark_failure(void *context)
{
	const struct pass *pass = context;

	source_emit_gap(pass->failed, monotonic_ns(), pass->failure.text);
}

/* The task records last: a child whose fork they report has then inherited all other events. */
static void reopen_events(struct pass *pass)
{
	struct reattachment *reattachment = pass->engine->reattachment;

	for (size_t i = reattachment->registered.count; i-- > 0;) {
		struct task_events *events = reattachment->registered.items[i];

		if (!events->reopen(events, &pass->tids, &pass->failure) || !events->source)
			continue;
		pass->failed = events->source;
		error_set(&pass->failure, "the rest of a detached program is missing too: %s",
			  pass->failure.text);
		capture_call(pass->engine, mark_failure, pass);
		if (!reattachment->told_of_failure)
			engine_notice(pass->engine, "%s", pass->failure.text);
		reattachment->told_of_failure = true;
	}
}

/* No record has told of the exits and forks since the events were detached. */
static void find_changes(struct pass *pass)
{
	struct id_list pids = { 0 }, tids = { 0 };
	struct proc_status status;

	pass->ended.count = pass->offspring.count = 0;
	vector_for_each(tid, &pass->tids) {
		if (proc_read_status(*tid, &status) || status.ended)
			vector_push(&pass->ended, *tid);
		else
			id_list_add(&pids, status.pid);
	}
	if (pids.count)
		proc_add_descendants(&pids);
	vector_for_each(pid, &pids)
		machine_list_ids(&tids, "/proc/%d/task", *pid);
	vector_for_each(tid, &tids)
		if (!proc_lives_since(*tid, pass->since_ns - START_TIME_ERROR_NS))
			vector_push(&pass->offspring, *tid);
	vector_free(&pids);
	vector_free(&tids);
}

static void apply_changes(void *context)
{
	const struct pass *pass = context;
	struct threads *threads = pass->engine->threads;

	vector_for_each(tid, &pass->offspring)
		thread_add_detached(threads_find_tid(threads, *tid), pass->since_ns);
	vector_for_each(tid, &pass->tids)
		thread_reattached(threads_find_tid(threads, *tid), id_list_has(&pass->ended, *tid));
}

/* All start again, those too whose fork was reported. */
static void detach_again(void *context)
{
	const struct pass *pass = context;
	struct threads *threads = pass->engine->threads;

	apply_changes(context);
	vector_for_each(tid, &pass->tids)
		thread_set_detached(threads_find_tid(threads, *tid), pass->since_ns);
	vector_for_each(tid, &pass->newborn)
		thread_set_detached(threads_find_tid(threads, *tid), pass->since_ns);
}

/*
 * A task that is born while the events are being opened inherits only some of them, and would have
 * those twice if it got its own. So they are all taken back then. Returns whether they stay open.
 */
static bool reopen_between_births(struct pass *pass)
{
	struct reattachment *reattachment = pass->engine->reattachment;
	struct id_list before;

	find_changes(pass);
	before = pass->offspring;
	pass->offspring = (struct id_list){ 0 };
	reopen_events(pass);
	find_changes(pass);
	vector_for_each(tid, &pass->offspring)
		if (!id_list_has(&before, *tid))
			vector_push(&pass->newborn, *tid);
	vector_free(&before);
	if (!pass->newborn.count || ++reattachment->retries > MAX_RETRIES) {
		reattachment->retries = 0;
		return true;
	}
	vector_for_each(events, &reattachment->registered)
		(*events)->take_back(*events);
	return false;
}

/* Offspring that it finds get the next pass. */
static void reattach(void *context)
{
	struct pass pass = { .engine = context };

	capture_flush(pass.engine);
	capture_call(pass.engine, take_threads, &pass);
	if (pass.tids.count && current_target_is_attached(pass.engine)) {
		bool is_open = reopen_between_births(&pass);

		capture_flush(pass.engine);
		capture_call(pass.engine, is_open ? apply_changes : detach_again, &pass);
	}
	capture_set(pass.engine, pass.engine->reattachment->posted, false);
	capture_flush(pass.engine);
	vector_free(&pass.tids);
	vector_free(&pass.ended);
	vector_free(&pass.offspring);
	vector_free(&pass.newborn);
}

void reattachment_after_round(struct engine *engine)
{
	if (engine->reattachment->posted || !threads_have_detached(engine->threads))
		return;
	engine->reattachment->posted = true;
	worker_post(engine->control_thread, reattach, engine);
}
