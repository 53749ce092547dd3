/* The functions source: what is chosen, and starting and stopping its two tracers. */
#include "private.h"

#include <ttop/engine/for_sources.h>
#include <ttop/kernel/cleanup.h>

struct functions {
	struct source source;
	struct map types_by_name;
	bool has_fields;
	atomic_bool overloaded;

	struct function_run run;
	struct function_tracer calls;
	struct graph_tracer graph;
	/* The two tracers' channels, once both have started. In capture. */
	VECTOR(struct ftrace_channel *) channels;

	pthread_mutex_t lock; /* for the choice, which the screen changes */
	struct function_choice choice;
};

static struct functions *functions_of(struct source *source)
{
	return container_of(source, struct functions, source);
}

static struct source *alloc_functions(struct engine *engine, const void *config)
{
	struct functions *functions = xnew(struct functions);

	functions->source = (struct source){ &functions_source_class, engine };
	pthread_mutex_init(&functions->lock, NULL);
	if (config)
		functions->choice = function_choice_copy(config);
	if (engine_options(engine)->allowed & ALLOW_MANY_FUNCTIONS)
		functions->choice.allow_many = true;
	return &functions->source;
}

static void free_functions(struct source *source)
{
	struct functions *functions = functions_of(source);

	map_free(&functions->types_by_name, NULL);
	function_choice_free(&functions->choice);
	pthread_mutex_destroy(&functions->lock);
	free(functions);
}

static int check_choice(const struct function_run *run, struct error *err)
{
	for (enum function_role role = 0; role < FUNCTION_ROLE_COUNT; role++) {
		vector_for_each(pattern, &run->choice.patterns[role])
			if (function_catalog_check(run->catalog, *pattern, err))
				return -1;
		if (role == FUNCTIONS_SKIPPED || !run->choice.patterns[role].count)
			continue;

		size_t count = function_catalog_count_chosen(run->catalog, &run->choice, role);

		if (!count)
			return error_usage(err, "-N leaves out every function that was chosen");
		if (count > FUNCTIONS_MANY && !run->choice.allow_many)
			return error_usage(
				err,
				"%zu functions match, and more than %d can slow the whole "
				"machine. Narrow the pattern, or pass --allow many-functions.",
				count, FUNCTIONS_MANY);
	}
	return 0;
}

static bool target_has_ended(struct engine *engine)
{
	struct id_list tids = { 0 };

	if (target_is_system(engine_target(engine)))
		return false;
	engine_list_target_threads(engine, &tids);

	bool ended = !tids.count;

	vector_free(&tids);
	return ended;
}

static int start_tracers(struct functions *functions, struct error *err)
{
	struct function_run *run = &functions->run;
	struct engine *engine = run->source->engine;
	bool calls = run->choice.patterns[FUNCTIONS_TRACED].count;
	bool graph = run->choice.patterns[FUNCTIONS_GRAPHED].count;

	/* A function gets its type at its first call, but --filter and --by are checked before. */
	if (!functions->has_fields)
		function_type_add(run->source, NULL);
	functions->has_fields = true;
	/* With nothing chosen the screen opens even where tracing is refused, and says so. */
	if (!calls && !graph)
		return 0;
	run->catalog = run->tracing ? function_catalog_load(err) : NULL;
	if (!run->catalog || check_choice(run, err))
		return -1;
	/* The choice then waits for the next target, or for the command to be run again. */
	if (target_has_ended(engine))
		return 0;
	run->symbols = kallsyms_load();
	/* With callchains, the note comes from naming their frames. */
	if (run->symbols->hidden && !engine_options(engine)->max_stack) {
		struct error why;

		kallsyms_explain(run->symbols, "kernel functions are shown as addresses", &why);
		engine_notice(engine, "%s", why.text);
	}
	if ((graph && graph_tracer_start(&functions->graph, err)) ||
	    (calls && call_tracer_start(&functions->calls, err)))
		return -1;

	__typeof__(functions->channels) channels = { 0 };

	if (calls)
		vector_push(&channels, functions->calls.channel);
	if (graph)
		vector_push(&channels, functions->graph.tracer.channel);
	capture_set(engine, functions->channels, channels);
	vector_for_each(channel, &functions->channels)
		if (ftrace_channel_enable(*channel, err))
			return -1;
	return 0;
}

static void check(struct source *source)
{
	vector_for_each(channel, &functions_of(source)->channels)
		ftrace_channel_check(*channel);
}

static void disable(struct source *source)
{
	check(source);
	vector_for_each(channel, &functions_of(source)->channels)
		ftrace_channel_disable(*channel);
}

static void stop_tracer(struct function_tracer *tracer)
{
	ftrace_channel_close(tracer->channel);
	ftrace_instance_destroy(tracer->instance);
}

static void release_name(void *name)
{
	shared_put(name);
}

static void forget_channels(void *context)
{
	struct functions *functions = context;

	vector_free(&functions->channels);
}

static void stop(struct source *source)
{
	struct functions *functions = functions_of(source);
	struct function_run *run = &functions->run;

	capture_call(source->engine, forget_channels, functions);
	stop_tracer(&functions->calls);
	stop_tracer(&functions->graph.tracer);
	graph_tracer_free(&functions->graph);
	map_free(&run->types_by_address, NULL);
	map_free(&run->names_by_address, release_name);
	if (run->symbols)
		kallsyms_free(run->symbols);
	function_catalog_free(run->catalog);
	function_choice_free(&run->choice);
	tracing_close(run->tracing);
}

static int start(struct source *source, struct error *err)
{
	struct functions *functions = functions_of(source);
	struct function_run *run = &functions->run;
	struct function_run fresh = { source, tracing_open(err), functions_copy_choice(source),
				      .types_by_name = &functions->types_by_name,
				      .overloaded = &functions->overloaded };

	capture_set(source->engine, *run, fresh);
	functions->overloaded = false;
	functions->calls = (struct function_tracer){ run };
	functions->graph = (struct graph_tracer){ { run } };
	if (run->tracing)
		cleanup_leftovers(run->tracing);
	if (!start_tracers(functions, err))
		return 0;
	stop(source);
	return -1;
}

static void thread_changed(struct source *source, enum thread_change change, struct thread *thread,
			   struct thread *parent, uint64_t time_ns)
{
	struct functions *functions = functions_of(source);

	vector_for_each(channel, &functions->channels)
		ftrace_channel_thread_changed(*channel, change, thread);
	if (change == THREAD_EXITED && functions->channels.count)
		graph_tracer_forget_thread(&functions->graph, thread_tid(thread));
}

const struct source_class functions_source_class = {
	.id = SOURCE_FUNCTIONS,
	.name = "functions",
	.alloc = alloc_functions,
	.free = free_functions,
	.start = start,
	.disable = disable,
	.stop = stop,
	.check = check,
	.thread_changed = thread_changed,
	.format_text = functions_format_text,
	.format_stack = functions_format_stack,
	.format_summary = functions_format_summary,
};

struct function_choice functions_copy_choice(struct source *source)
{
	struct functions *functions = functions_of(source);

	pthread_mutex_lock(&functions->lock);

	struct function_choice copy = function_choice_copy(&functions->choice);

	pthread_mutex_unlock(&functions->lock);
	return copy;
}

void functions_choose(struct source *source, const struct function_choice *choice)
{
	struct functions *functions = functions_of(source);

	pthread_mutex_lock(&functions->lock);
	function_choice_free(&functions->choice);
	functions->choice = function_choice_copy(choice);
	pthread_mutex_unlock(&functions->lock);
	engine_switch_source(source->engine, SOURCE_FUNCTIONS, false);
	engine_switch_source(source->engine, SOURCE_FUNCTIONS, true);
}

bool functions_overloaded(struct source *source)
{
	return functions_of(source)->overloaded;
}
