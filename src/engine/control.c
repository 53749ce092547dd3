/* Starting and stopping, on the control thread. */
#include <semaphore.h>
#include <ttop/base/limits.h>
#include <ttop/base/map.h>
#include <ttop/base/units.h>
#include <ttop/engine/control.h>
#include <ttop/engine/current_target.h>
#include <ttop/engine/engine.h>
#include <ttop/engine/notices.h>
#include <ttop/engine/options.h>
#include <ttop/engine/source_slots.h>
#include <ttop/engine/status.h>
#include <ttop/kernel/machine.h>

#include "engine_private.h"

#define CHECK_INTERVAL_NS (NS_PER_S / 2)

struct control {
	struct map online_cpus; /* each one's machine_cpu_generation() */
	bool shut_down;
	atomic_bool closing; /* engine_stop() was called, so new targets are not worth starting */
	uint64_t next_check_ns; /* only in capture */
};

struct call {
	job_function *job;
	void *context;
	sem_t done;
};

struct request {
	struct engine *engine;
	struct target target;
	unsigned int sources;
	enum source_id id;
	bool on;
	struct error *err;
	int result;
};

struct control *control_alloc(void)
{
	return xnew(struct control);
}

void control_free(struct control *control)
{
	map_free(&control->online_cpus, NULL);
	free(control);
}

void engine_post(struct engine *engine, job_function *job, void *context)
{
	worker_post(engine->control_thread, job, context);
}

static void run_call(void *context)
{
	struct call *call = context;

	call->job(call->context);
	sem_post(&call->done);
}

/* Runs @job on the control thread and waits for it. */
static void engine_call(struct engine *engine, job_function *job, void *context)
{
	struct call call = { .job = job, .context = context };

	sem_init(&call.done, 0, 0);
	engine_post(engine, run_call, &call);
	while (sem_wait(&call.done))
		;
}

/* Notes the CPUs that are online. Returns one that has come online since the last call, or -1. */
static int find_new_cpu(struct control *control)
{
	struct id_list cpus = { 0 };
	struct map online = { 0 };
	int new_cpu = -1;

	machine_online_cpus(&cpus);
	vector_for_each(cpu, &cpus) {
		void *generation = (void *)(uintptr_t)machine_cpu_generation(*cpu);

		map_put(&online, *cpu, generation);
		if (map_get(&control->online_cpus, *cpu) != generation)
			new_cpu = *cpu;
	}
	map_free(&control->online_cpus, NULL);
	control->online_cpus = online;
	vector_free(&cpus);
	return new_cpu;
}

static int attach(struct engine *engine, const struct target *target, struct error *err)
{
	find_new_cpu(engine->control);
	return engine_attach(engine, target, err);
}

static void stop_capture(void *context)
{
	struct engine *engine = context;

	source_slots_stop(engine, ~0u);
	engine_end_command(engine);
	status_set_ended(engine, true);
}

static void shut_down(void *context)
{
	struct engine *engine = context;

	if (engine->control->shut_down)
		return;
	engine->control->shut_down = true;
	stop_capture(engine);
	engine_detach(engine);
}

static void start_extra_sources(struct engine *engine)
{
	struct error err;

	for (enum source_id id = 0; id < SOURCE_COUNT; id++)
		if (engine->options->extra_sources & 1u << id &&
		    engine_start_source(engine, id, &err))
			engine_notice(engine, "going on without the %s source: %s",
				      engine->options->classes[id]->name, err.text);
}

/* A file that cannot be opened or mapped looks like one without the wanted symbol. */
static int add_near_limit(struct error *err)
{
	const char *limit = limit_nearly_reached();

	if (!limit || strstr(err->text, "ulimit"))
		return -1;
	return error_set(err, "%s Or the cause is a limit that is nearly reached. %s", err->text,
			 limit);
}

static int start(struct engine *engine, const struct target *target, unsigned int sources,
		 struct error *err)
{
	const struct engine_options *options = engine->options;

	if (target_check(target, err) || attach(engine, target, err))
		return -1;
	for (enum source_id id = 0; id < SOURCE_COUNT; id++)
		if (sources & 1u << id && engine_start_source(engine, id, err))
			return add_near_limit(err);
	start_extra_sources(engine);
	if (options->approve_start && options->approve_start(options->context, engine, err))
		return -1;
	source_slots_watch_while_off(engine);

	const char *limit = limit_nearly_reached();

	if (limit)
		engine_notice(engine,
			      "a limit is nearly reached, so names and details may be missing. %s",
			      limit);
	engine_set_deadline(engine,
			    options->duration_ns ? monotonic_ns() + options->duration_ns : 0);
	/* Relative times count from the command's start, not from the preparations. */
	if (target_traces_command(target))
		status_restart_clock(engine);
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
	engine->control->closing = true;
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

	if (engine_status(engine).ended && !target_traces_command(engine_target(engine)))
		engine_release_command(engine, &ignored);
}

static void run_switch(void *context)
{
	struct request *request = context;
	struct engine *engine = request->engine;
	struct error err;

	if (!request->on) {
		source_slots_switch_off(engine, request->id);
	} else if (engine_start_source(engine, request->id, &err)) {
		engine_notice(engine, "%s", err.text);
	} else {
		resume(engine);
	}
	source_slots_watch_while_off(engine);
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
	source_slots_stop(engine, ~0u);
	engine_detach(engine);
	if (!attach(engine, target, err)) {
		source_slots_restart(engine);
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

	if (!request->engine->control->closing && retarget(request->engine, &request->target, &err))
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

/* A CPU that comes online has no perf events, since going offline ends them. Open all again. */
static void follow_cpus(struct engine *engine)
{
	int new_cpu = find_new_cpu(engine->control);
	struct error err;

	if (new_cpu < 0 || !current_target_is_attached(engine) || engine_status(engine).ended)
		return;
	source_slots_stop(engine, ~0u);
	if (engine_reopen_task_records(engine, &err)) {
		engine_fail(engine, &err);
		return;
	}
	source_slots_restart(engine);
	engine_notice(engine,
		      "CPU %d came online, so capture started again. Events of the last "
		      "second may be missing.",
		      new_cpu);
}

static void check_machine(void *engine)
{
	follow_cpus(engine);
	source_slots_check(engine);
}

void control_after_round(struct engine *engine, uint64_t handled_ns)
{
	enum target_state state = engine_check_target(engine);

	if (state == TARGET_DONE) {
		engine_request_stop(engine);
	} else if (state == TARGET_RUNS && handled_ns >= engine->control->next_check_ns) {
		engine->control->next_check_ns = handled_ns + CHECK_INTERVAL_NS;
		engine_post(engine, check_machine, engine);
	}
}
