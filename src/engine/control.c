/* Starting and stopping, on the control thread. */
#include <ttop/base/units.h>
#include <ttop/kernel/machine.h>

#include "engine_private.h"

struct request {
	struct engine *engine;
	struct target target;
	unsigned int sources;
	enum source_id id;
	bool on;
	struct error *err;
	int result;
};

static void set_hooked(struct engine *engine, enum source_id id, bool hooked)
{
	loop_lock(engine->loop);
	engine->slots[id].hooked = hooked;
	loop_unlock(engine->loop);
}

static void watch_while_off(struct engine *engine)
{
	struct error ignored;

	if (!engine->options.interactive || !target_traces_command(&engine->target) ||
	    !engine->child.pid)
		return;
	for (enum source_id id = 0; id < SOURCE_COUNT; id++) {
		struct source_slot *slot = &engine->slots[id];

		if (!slot->source || !slot->source->class->watch_while_off || slot->running ||
		    slot->watching)
			continue;
		slot->watching = !slot->source->class->watch_while_off(slot->source, &ignored);
		set_hooked(engine, id, slot->watching);
	}
}

static void unwatch(struct engine *engine, enum source_id id)
{
	struct source_slot *slot = &engine->slots[id];

	if (!slot->watching)
		return;
	loop_flush(engine->loop);
	set_hooked(engine, id, false);
	slot->source->class->unwatch(slot->source);
	slot->watching = false;
}

int engine_start_source(struct engine *engine, enum source_id id, struct error *err)
{
	struct source_slot *slot = &engine->slots[id];

	if (slot->running)
		return 0;
	if (engine_status(engine).recorded)
		return error_set(err, "this is a recording: nothing can be traced in it.");
	if (!engine->attached)
		return error_set(err, "there is no target. Choose one with p.");
	engine_set_source_state(engine, id, SOURCE_STARTING, NULL);
	unwatch(engine, id);
	if (slot->source->class->start(slot->source, err)) {
		engine_set_source_state(engine, id, SOURCE_FAILED, err);
		return -1;
	}
	slot->wanted = slot->running = true;
	set_hooked(engine, id, true);
	engine_set_source_state(engine, id, SOURCE_RUNNING, NULL);
	return 0;
}

/* All are disabled before any is drained, so that they end at the same moment. */
static void stop_sources(struct engine *engine, unsigned int sources)
{
	for (enum source_id id = 0; id < SOURCE_COUNT; id++) {
		struct source *source = engine->slots[id].source;

		if (sources & 1u << id)
			unwatch(engine, id);
		if (!engine->slots[id].running)
			sources &= ~(1u << id);
		if (!(sources & 1u << id))
			continue;
		engine_set_source_state(engine, id, SOURCE_STOPPING, NULL);
		source->class->disable(source);
	}
	loop_flush(engine->loop);
	for (enum source_id id = SOURCE_COUNT; id-- > 0;) {
		struct source_slot *slot = &engine->slots[id];

		if (!(sources & 1u << id))
			continue;
		set_hooked(engine, id, false);
		slot->source->class->stop(slot->source);
		slot->running = false;
		loop_lock(engine->loop);
		source_settle_unstored(slot);
		loop_unlock(engine->loop);
		engine_set_source_state(engine, id, SOURCE_OFF, NULL);
	}
	loop_flush(engine->loop);
}

static void start_wanted_sources(struct engine *engine)
{
	struct error err;

	for (enum source_id id = 0; id < SOURCE_COUNT; id++)
		if (engine->slots[id].wanted && engine_start_source(engine, id, &err))
			engine_fail(engine, &err);
	watch_while_off(engine);
}

static void stop_capture(void *context)
{
	struct engine *engine = context;

	stop_sources(engine, ~0u);
	engine_end_command(engine);
	engine_set_status(engine, true, engine_status(engine).exit_status);
}

static void shut_down(void *context)
{
	struct engine *engine = context;

	if (engine->shut_down)
		return;
	engine->shut_down = true;
	stop_capture(engine);
	engine_detach(engine);
}

static int start(struct engine *engine, const struct target *target, unsigned int sources,
		 struct error *err)
{
	const struct engine_options *options = &engine->options;

	if (target_check(target, err) || engine_attach(engine, target, err))
		return -1;
	for (enum source_id id = 0; id < SOURCE_COUNT; id++)
		if (sources & 1u << id && engine_start_source(engine, id, err))
			return -1;
	if (options->approve_start && options->approve_start(options->context, engine, err))
		return -1;
	watch_while_off(engine);
	loop_lock(engine->loop);
	engine->deadline_ns = options->duration_ns ? monotonic_ns() + options->duration_ns : 0;
	loop_unlock(engine->loop);
	if (target_traces_command(target)) {
		/* Relative times count from the command's start, not from the preparations. */
		pthread_mutex_lock(&engine->lock);
		engine->info.start_ns = monotonic_ns();
		engine->info.start_wall_ns = wall_ns();
		pthread_mutex_unlock(&engine->lock);
	}
	return engine_release_command(engine, err);
}

static void run_start(void *context)
{
	struct request *request = context;

	request->result = start(request->engine, &request->target, request->sources, request->err);
	if (request->result)
		shut_down(request->engine);
}

int engine_start(struct engine *engine, const struct target *target, unsigned int sources,
		 struct error *err)
{
	struct request request = { engine, *target, sources, .err = err };

	engine_call(engine, run_start, &request);
	return request.result;
}

void engine_stop(struct engine *engine)
{
	engine->closing = true;
	engine_call(engine, shut_down, engine);
}

void engine_request_stop(struct engine *engine)
{
	engine_post(engine, stop_capture, engine);
}

/* After --for, a source that is switched on resumes the capture of a target that still runs. */
static void resume(struct engine *engine)
{
	struct error ignored;

	if (engine_status(engine).ended && !target_traces_command(&engine->target))
		engine_release_command(engine, &ignored);
}

static void run_switch(void *context)
{
	struct request *request = context;
	struct engine *engine = request->engine;
	struct error err;

	if (!request->on) {
		engine->slots[request->id].wanted = false;
		stop_sources(engine, 1u << request->id);
	} else if (engine_start_source(engine, request->id, &err)) {
		engine_notice(engine, "%s", err.text);
	} else {
		resume(engine);
	}
	watch_while_off(engine);
	free(request);
}

void engine_switch_source(struct engine *engine, enum source_id id, bool on)
{
	struct request *request = xnew(struct request);

	*request = (struct request){ engine, .id = id, .on = on };
	engine_post(engine, run_switch, request);
}

static int retarget(struct engine *engine, const struct target *target, struct error *err)
{
	if (engine_status(engine).recorded)
		return error_set(err, "this is a recording: its target cannot be changed.");
	if (target_check(target, err))
		return -1;
	stop_sources(engine, ~0u);
	engine_detach(engine);
	if (!engine_attach(engine, target, err)) {
		start_wanted_sources(engine);
		if (!engine_release_command(engine, err))
			return 0;
	}
	stop_capture(engine);
	engine_detach(engine);
	return -1;
}

static void run_retarget(void *context)
{
	struct request *request = context;
	struct error err;

	if (!request->engine->closing && retarget(request->engine, &request->target, &err))
		engine_notice(request->engine, "%s", err.text);
	target_free(&request->target);
	free(request);
}

void engine_retarget(struct engine *engine, const struct target *target)
{
	struct request *request = xnew(struct request);

	request->engine = engine;
	request->target = target ? target_copy(target) : engine_copy_target(engine);
	engine_post(engine, run_retarget, request);
}

/* Events bound to a CPU die when it goes offline, and none exist for one that was. */
void engine_follow_cpus(void *context)
{
	struct engine *engine = context;
	struct id_list before = engine->online_cpus;
	struct error err;
	int new_cpu = -1;

	engine->online_cpus = (struct id_list){ 0 };
	machine_online_cpus(&engine->online_cpus);
	vector_for_each(cpu, &engine->online_cpus)
		if (!id_list_has(&before, *cpu))
			new_cpu = *cpu;
	vector_free(&before);
	if (new_cpu < 0 || !engine->attached || engine_status(engine).ended)
		return;
	stop_sources(engine, ~0u);
	if (engine_reopen_task_records(engine, &err)) {
		engine_fail(engine, &err);
		return;
	}
	start_wanted_sources(engine);
	engine_notice(engine,
		      "CPU %d came online, so capture started again. Events of the last "
		      "second may be missing.",
		      new_cpu);
}
