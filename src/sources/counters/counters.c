/* The source: a counter set, and a thread that reads it at each interval. */
#include <inttypes.h>
#include <ttop/base/units.h>
#include <ttop/engine/reattach.h>

#include "counter_set.h"
#include "rounds.h"

#define SCREEN_INTERVAL_MS 1000
#define CGROUP_CHECK_NS (NS_PER_S / 4)

struct counters {
	struct source source;
	bool running; /* this and the interval_thread are the control thread's */
	pthread_t interval_thread;
	struct task_events task_events;
	uint64_t last_exit_ns; /* in capture */

	/* Guards the rest. It may be held around capture_call(). */
	pthread_mutex_t lock;
	pthread_cond_t told_to_end;
	bool ending, finished;
	struct counters_config config;
	struct counter_set set;
	struct round_emitter emitter;
};

struct change {
	struct counters *counters;
	struct counter_list added;
	char *removed;
	enum breakdown breakdown;
	bool anew;
};

static struct counters *counters_of(struct source *source)
{
	return container_of(source, struct counters, source);
}

static const struct event_type *add_type(struct round_emitter *emitter,
					 const struct event_type *model)
{
	return engine_add_type(container_of(emitter, struct counters, emitter)->source.engine,
			       model);
}

static void emit(struct round_emitter *emitter, const struct event *head,
		 const struct value *values, size_t count)
{
	source_emit(&container_of(emitter, struct counters, emitter)->source, head, values, count);
}

/* A command has its own name only after its exec, and threads often name themselves late. */
static void rename_thread(struct engine *engine, struct counted_thread *thread)
{
	const struct task *task =
		thread_task(threads_find(engine_threads(engine), thread->pid, thread->tid));

	if (strcmp(task->comm, "<unknown>"))
		memcpy(thread->comm, task->comm, COMM_SIZE);
}

static void counters_thread_changed(struct source *source, enum thread_change change,
				    struct thread *thread, struct thread *parent, uint64_t time_ns)
{
	if (change == THREAD_EXITED)
		counters_of(source)->last_exit_ns = time_ns;
}

/* Ends the elapsed time at the last exit. ttop's delay would lower a short command's rates. */
static void end_with_last_thread(struct counters *counters)
{
	struct count_grid *grid = &counters->set.grid;

	if (!counters->finished && !target_is_system(&counters->set.target) &&
	    !threads_targeted_count(engine_threads(counters->source.engine)) &&
	    counters->last_exit_ns > grid->start_ns + grid->elapsed_before_ns)
		grid->elapsed_ns = counters->last_exit_ns - grid->start_ns;
}

struct round_request {
	struct counters *counters;
	bool with_rows;
};

static void emit_round(void *context)
{
	const struct round_request *request = context;
	struct counters *counters = request->counters;
	struct count_grid *grid = &counters->set.grid;

	end_with_last_thread(counters);
	vector_for_each(thread, &grid->threads)
		if (thread->tid > 0)
			rename_thread(counters->source.engine, thread);
	round_emit(&counters->emitter, grid, request->with_rows);
}

/* With the lock. */
static void take_round(struct counters *counters, bool with_rows)
{
	struct engine *engine = counters->source.engine;

	if (!counters->finished)
		counter_set_read(&counters->set);
	capture_flush(engine);
	capture_call(engine, emit_round, &(struct round_request){ counters, with_rows });
	capture_flush(engine);
	if (with_rows)
		grid_advance(&counters->set.grid);
}

/* With the lock. */
static void finish(struct counters *counters)
{
	if (counters->finished)
		return;
	counter_set_stop(&counters->set);
	take_round(counters, true);
	counters->finished = true;
}

static void *run_intervals(void *context)
{
	struct counters *counters = context;
	struct engine *engine = counters->source.engine;
	struct counter_set *set = &counters->set;
	struct error err;

	pthread_mutex_lock(&counters->lock);

	uint64_t interval_ns = set->grid.interval_ms * NS_PER_MS;
	uint64_t round_ns = interval_ns ? set->grid.start_ns + interval_ns : INT64_MAX;

	while (!counters->ending && !counters->finished) {
		bool narrows = target_narrows_cgroup(&set->target);
		uint64_t check_ns = narrows ? monotonic_ns() + CGROUP_CHECK_NS : INT64_MAX;

		condition_wait_until(&counters->told_to_end, &counters->lock,
				     MIN(round_ns, check_ns));
		if (counters->ending)
			break;
		if (scopes_are_cgroups(&set->target, &set->grid) &&
		    counter_set_follow_cgroups(set, &err))
			engine_fail(engine, &err);
		if (!interval_ns || monotonic_ns() < round_ns)
			continue;
		/* The screen stays open after the target has ended, and keeps its last figures. */
		if (engine_status(engine).ended)
			finish(counters);
		else
			take_round(counters, true);
		round_ns += (monotonic_ns() - round_ns) / interval_ns * interval_ns + interval_ns;
	}
	pthread_mutex_unlock(&counters->lock);
	return NULL;
}

static int reopen_threads(struct task_events *events, const struct id_list *tids, struct error *err)
{
	struct counters *counters = container_of(events, struct counters, task_events);

	pthread_mutex_lock(&counters->lock);

	int result = counters->finished ? 0 : counter_set_reopen_threads(&counters->set, tids, err);

	pthread_mutex_unlock(&counters->lock);
	return result;
}

static void take_back_threads(struct task_events *events)
{
	struct counters *counters = container_of(events, struct counters, task_events);

	pthread_mutex_lock(&counters->lock);
	if (!counters->finished)
		counter_set_take_back_threads(&counters->set);
	pthread_mutex_unlock(&counters->lock);
}

/* Counters on whole CPUs or cgroups are never detached. With the lock. */
static void register_if_on_threads(struct counters *counters)
{
	struct engine *engine = counters->source.engine;

	task_events_unregister(engine, &counters->task_events);
	if (grid_tells_apart(&counters->set.grid, BREAKDOWN_THREAD))
		task_events_register(engine, &counters->task_events);
}

static int counters_start(struct source *source, struct error *err)
{
	struct counters *counters = counters_of(source);

	pthread_mutex_lock(&counters->lock);
	counters->running =
		!counter_set_open(&counters->set, source->engine, &counters->config, err);
	counters->ending = counters->finished = counters->emitter.table_is_open = false;
	if (counters->running)
		register_if_on_threads(counters);
	if (counters->running && engine_options(source->engine)->interactive)
		take_round(counters, false);
	pthread_mutex_unlock(&counters->lock);
	if (!counters->running)
		return -1;
	counters->interval_thread = thread_spawn("ttop-counters", run_intervals, counters);
	return 0;
}

static void counters_disable(struct source *source)
{
	struct counters *counters = counters_of(source);

	pthread_mutex_lock(&counters->lock);
	counters->ending = true;
	finish(counters);
	pthread_cond_signal(&counters->told_to_end);
	pthread_mutex_unlock(&counters->lock);
}

static void counters_stop(struct source *source)
{
	struct counters *counters = counters_of(source);

	task_events_unregister(source->engine, &counters->task_events);
	pthread_join(counters->interval_thread, NULL);
	counter_set_close(&counters->set);
	counters->running = false;
}

static struct source *counters_alloc(struct engine *engine, const void *given)
{
	const struct counters_config *config = given ? given : &(struct counters_config){ 0 };
	struct counters *counters = xnew(struct counters);
	struct error unreachable;

	counters->source = (struct source){ &counters_source_class, engine };
	counters->task_events =
		(struct task_events){ &counters->source, reopen_threads, take_back_threads };
	counters->emitter = (struct round_emitter){ &counters_source_class, .add_type = add_type,
						    .emit = emit };
	pthread_mutex_init(&counters->lock, NULL);
	condition_init(&counters->told_to_end);
	counters->config.breakdown = config->breakdown;
	counters->config.interval_ms = config->interval_ms;
	if (!config->interval_ms && engine_options(engine)->interactive)
		counters->config.interval_ms = SCREEN_INTERVAL_MS;
	vector_for_each(counter, &config->counters)
		vector_push(&counters->config.counters, *counter);
	counters_add_usual(&counters->config.counters, 0, &unreachable);
	return &counters->source;
}

static void counters_free(struct source *source)
{
	struct counters *counters = counters_of(source);

	round_emitter_free(&counters->emitter);
	vector_free(&counters->config.counters);
	pthread_cond_destroy(&counters->told_to_end);
	pthread_mutex_destroy(&counters->lock);
	free(counters);
}

static void counters_describe(struct source *source, struct buffer *out)
{
	static const char *const options[BREAKDOWN_COUNT] = { "", " -A", " --per-thread" };
	struct counters *counters = counters_of(source);
	const struct counters_config *config = &counters->config;

	pthread_mutex_lock(&counters->lock);
	vector_for_each(counter, &config->counters)
		buffer_printf(out, "%s%s", counter == config->counters.items ? "-e " : ",",
			      counter->name);
	if (config->interval_ms)
		buffer_printf(out, " -I %" PRIu64, config->interval_ms);
	buffer_add_text(out, options[config->breakdown]);
	pthread_mutex_unlock(&counters->lock);
}

const struct source_class counters_source_class = {
	.id = SOURCE_COUNTERS,
	.name = "counters",
	.alloc = counters_alloc,
	.free = counters_free,
	.start = counters_start,
	.disable = counters_disable,
	.stop = counters_stop,
	.thread_changed = counters_thread_changed,
	.describe = counters_describe,
	.format_text = row_format_text,
	.format_summary = row_format_summary,
};

/* While it runs, the counter set has the same counters as the configuration, perhaps renamed. */
static ssize_t find_counter(const struct counters *counters, const char *name)
{
	const struct counter_list *wanted = &counters->config.counters;

	for (size_t i = 0; i < wanted->count; i++)
		if (!strcmp(wanted->items[i].name, name) ||
		    (counters->running && !strcmp(counters->set.grid.counters.items[i].name, name)))
			return (ssize_t)i;
	return -1;
}

static void change_counters(void *context)
{
	struct change *change = context;
	struct counters *counters = change->counters;
	struct error err;
	ssize_t index;

	pthread_mutex_lock(&counters->lock);
	if (change->removed && (index = find_counter(counters, change->removed)) >= 0) {
		vector_remove(&counters->config.counters, index, 1);
		if (counters->running)
			counter_set_remove(&counters->set, index);
	}
	vector_for_each(counter, &change->added) {
		if (find_counter(counters, counter->name) >= 0)
			continue;
		if (counters->running && counter_set_add(&counters->set, counter, &err)) {
			engine_notice(counters->source.engine, "%s", err.text);
			break;
		}
		vector_push(&counters->config.counters, *counter);
	}
	if (counters->running)
		take_round(counters, false);
	pthread_mutex_unlock(&counters->lock);
	vector_free(&change->added);
	free(change->removed);
	free(change);
}

static void post_change(struct source *source, job_function *job, struct change model)
{
	struct change *change = xnew(struct change);

	*change = model;
	change->counters = counters_of(source);
	engine_post(source->engine, job, change);
}

void counters_add(struct source *source, struct counter_list *counters)
{
	post_change(source, change_counters, (struct change){ .added = *counters });
	*counters = (struct counter_list){ 0 };
}

void counters_remove(struct source *source, const char *name)
{
	post_change(source, change_counters, (struct change){ .removed = xstrdup(name) });
}

/* With the lock. The old counter set goes on if the new one cannot be opened. */
static int reopen(struct counters *counters, enum breakdown breakdown, struct error *err)
{
	struct counters_config config = counters->config;
	struct counter_set set = { 0 };

	config.breakdown = breakdown;
	if (counter_set_open(&set, counters->source.engine, &config, err))
		return -1;
	take_round(counters, true);
	counter_set_close(&counters->set);
	counters->set = set;
	register_if_on_threads(counters);
	return 0;
}

static void change_breakdown(void *context)
{
	struct change *change = context;
	struct counters *counters = change->counters;
	struct error err;

	pthread_mutex_lock(&counters->lock);
	if (!counters->running) {
		counters->config.breakdown = change->breakdown;
	} else if (change->anew && !counters->finished &&
		   reopen(counters, change->breakdown, &err)) {
		engine_notice(counters->source.engine, "%s", err.text);
	} else if (grid_tells_apart(&counters->set.grid, change->breakdown)) {
		counters->set.grid.breakdown = counters->config.breakdown = change->breakdown;
		counters->emitter.table_is_open = false;
		take_round(counters, false);
	}
	pthread_mutex_unlock(&counters->lock);
	free(change);
}

void counters_set_breakdown(struct source *source, enum breakdown breakdown, bool anew)
{
	post_change(source, change_breakdown,
		    (struct change){ .breakdown = breakdown, .anew = anew });
}
