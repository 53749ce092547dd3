/* The sources of a run: whether each runs, and the callbacks that it gets. */
#include <ttop/engine/capture.h>
#include <ttop/engine/current_target.h>
#include <ttop/engine/notices.h>
#include <ttop/engine/options.h>
#include <ttop/engine/source_slots.h>
#include <ttop/engine/status.h>

#include "engine_private.h"

struct source_slot {
	struct source *source;
	/* Only for the control thread. A wanted source is started again on the next target. */
	bool wanted, running, watching;
	bool gets_callbacks; /* capture calls it */
	/* Under the lock. */
	enum source_state state;
	bool traces_target;
	struct error failure;
};

struct source_slots {
	struct source_slot all[SOURCE_COUNT];
	pthread_mutex_t lock;
};

struct source_slots *source_slots_alloc(struct engine *engine)
{
	struct source_slots *slots = xnew(struct source_slots);

	pthread_mutex_init(&slots->lock, NULL);
	for (enum source_id id = 0; id < SOURCE_COUNT; id++) {
		const struct source_class *class = engine->options->classes[id];

		if (!class)
			continue;
		slots->all[id].source = class->alloc(engine, engine->options->configs[id]);
		*slots->all[id].source = (struct source){ class, engine };
	}
	return slots;
}

void source_slots_free(struct source_slots *slots)
{
	for (enum source_id id = SOURCE_COUNT; id-- > 0;)
		if (slots->all[id].source)
			slots->all[id].source->class->free(slots->all[id].source);
	free(slots);
}

struct source *engine_source(struct engine *engine, enum source_id id)
{
	return engine->slots->all[id].source;
}

struct source_status engine_source_status(struct engine *engine, enum source_id id)
{
	struct source_status status = { .totals = store_totals(engine->store, id) };

	status.totals.filtered = emission_filtered(engine, id);
	pthread_mutex_lock(&engine->slots->lock);
	status.state = engine->slots->all[id].state;
	status.traces_target = engine->slots->all[id].traces_target;
	status.failure = engine->slots->all[id].failure;
	pthread_mutex_unlock(&engine->slots->lock);
	return status;
}

static void set_state(struct engine *engine, enum source_id id, enum source_state state,
		      const struct error *failure)
{
	pthread_mutex_lock(&engine->slots->lock);
	engine->slots->all[id].state = state;
	if (failure)
		engine->slots->all[id].failure = *failure;
	pthread_mutex_unlock(&engine->slots->lock);
	notices_wake_reader(engine);
}

static void set_traces_target(struct engine *engine, enum source_id id, bool traces)
{
	pthread_mutex_lock(&engine->slots->lock);
	engine->slots->all[id].traces_target = traces;
	pthread_mutex_unlock(&engine->slots->lock);
}

static bool target_is_alive(struct engine *engine)
{
	struct id_list tids = { 0 };

	if (!engine_status(engine).ended || target_is_system(engine_target(engine)))
		return true;
	engine_list_target_threads(engine, &tids);

	bool alive = tids.count;

	vector_free(&tids);
	return alive;
}

void source_slots_watch_while_off(struct engine *engine)
{
	struct error ignored;

	if (!engine->options->interactive || !target_traces_command(engine_target(engine)) ||
	    !engine_status(engine).command)
		return;
	for (enum source_id id = 0; id < SOURCE_COUNT; id++) {
		struct source_slot *slot = &engine->slots->all[id];

		if (!slot->source || !slot->source->class->watch_while_off || slot->running ||
		    slot->watching)
			continue;
		slot->watching = !slot->source->class->watch_while_off(slot->source, &ignored);
		capture_set(engine, slot->gets_callbacks, slot->watching);
	}
}

static void unwatch(struct engine *engine, enum source_id id)
{
	struct source_slot *slot = &engine->slots->all[id];

	if (!slot->watching)
		return;
	capture_flush(engine);
	capture_set(engine, slot->gets_callbacks, false);
	slot->source->class->unwatch(slot->source);
	slot->watching = false;
}

int engine_start_source(struct engine *engine, enum source_id id, struct error *err)
{
	struct source_slot *slot = &engine->slots->all[id];

	if (slot->running)
		return 0;
	if (engine_status(engine).recorded)
		return error_set(err, "this is a recording: nothing can be traced in it.");
	if (!current_target_is_attached(engine))
		return error_set(err, "there is no target. Choose one with p.");
	set_state(engine, id, SOURCE_STARTING, NULL);
	unwatch(engine, id);
	if (slot->source->class->start(slot->source, err)) {
		set_state(engine, id, SOURCE_FAILED, err);
		return -1;
	}
	slot->wanted = slot->running = true;
	if (target_is_alive(engine))
		set_traces_target(engine, id, true);
	capture_set(engine, slot->gets_callbacks, true);
	set_state(engine, id, SOURCE_RUNNING, NULL);
	return 0;
}

/* All are disabled before any is drained, so that they end at the same moment. */
/*
 * The last source goes first. The kernel waits for an RCU grace period when the older of two
 * programs leaves a tracepoint, but not when the newer does.
 */
void source_slots_stop(struct engine *engine, unsigned int sources)
{
	for (enum source_id id = SOURCE_COUNT; id-- > 0;) {
		struct source *source = engine->slots->all[id].source;

		if (sources & 1u << id)
			unwatch(engine, id);
		if (!engine->slots->all[id].running)
			sources &= ~(1u << id);
		if (!(sources & 1u << id))
			continue;
		set_state(engine, id, SOURCE_STOPPING, NULL);
		source->class->disable(source);
	}
	capture_flush(engine);
	for (enum source_id id = SOURCE_COUNT; id-- > 0;) {
		struct source_slot *slot = &engine->slots->all[id];

		if (!(sources & 1u << id))
			continue;
		capture_set(engine, slot->gets_callbacks, false);
		slot->source->class->stop(slot->source);
		slot->running = false;
		capture_call(engine, emission_report_unstored, slot->source);
		set_state(engine, id, SOURCE_OFF, NULL);
	}
	capture_flush(engine);
}

void source_slots_restart(struct engine *engine)
{
	struct error err;

	for (enum source_id id = 0; id < SOURCE_COUNT; id++)
		if (engine->slots->all[id].wanted && engine_start_source(engine, id, &err))
			engine_fail(engine, &err);
	source_slots_watch_while_off(engine);
}

void source_slots_switch_off(struct engine *engine, enum source_id id)
{
	engine->slots->all[id].wanted = false;
	set_traces_target(engine, id, false);
	source_slots_stop(engine, 1u << id);
}

void source_slots_check(struct engine *engine)
{
	struct source_slot *all = engine->slots->all;

	for (struct source_slot *slot = all; slot < all + SOURCE_COUNT; slot++)
		if (slot->running && slot->source->class->check)
			slot->source->class->check(slot->source);
}

void source_slots_after_round(struct engine *engine, uint64_t handled_ns)
{
	struct source_slot *all = engine->slots->all;

	for (struct source_slot *slot = all; slot < all + SOURCE_COUNT; slot++)
		if (slot->gets_callbacks && slot->source->class->after_round)
			slot->source->class->after_round(slot->source, handled_ns);
}

void source_slots_thread_changed(void *context, enum thread_change change, struct thread *thread,
				 struct thread *parent, uint64_t time_ns)
{
	struct source_slot *all = ((struct engine *)context)->slots->all;

	if (change == THREAD_DETACHED)
		reattachment_mark_gaps(context, thread, time_ns);
	for (struct source_slot *slot = all; slot < all + SOURCE_COUNT; slot++)
		if (slot->gets_callbacks && slot->source->class->thread_changed)
			slot->source->class->thread_changed(slot->source, change, thread, parent,
							    time_ns);
}
