/* -G: one event for each outermost call, with all that it called, from function_graph. */
#include "call_graph.h"
#include "private.h"
#include "returns.h"

#include <ttop/engine/for_sources.h>

/* Limits the memory of unfinished graphs, since threads can sleep inside a graphed function. */
#define MAX_OPEN_GRAPHS 4096

static void free_graphs(void *object)
{
	for (struct call_graph *graph = object; graph;)
		graph = call_graph_end(graph);
}

/* Every CPU's idle task has the number 0. */
static uint64_t thread_key(const struct ftrace_record *record)
{
	return record->tid ? (uint64_t)record->tid : ~(uint64_t)record->cpu;
}

/*
 * Also where the kernel picks the roots, a first entry may be another function's: after a loss, or
 * when an interrupt comes between the kernel's choice of a call and its record of it.
 */
static bool is_root(struct graph_tracer *tracer, uint64_t address, bool is_outermost)
{
	static const bool answers[] = { false, true };
	const struct function_run *run = tracer->tracer.run;

	if (run->symbols->hidden && is_outermost)
		map_put(&tracer->roots, address, (void *)&answers[true]);

	const bool *known = map_get(&tracer->roots, address);

	if (known)
		return *known;

	const struct kernel_symbol *symbol = kallsyms_at(run->symbols, address);
	bool chosen = symbol && function_is_chosen(&(struct traceable_function){ symbol->name,
										 symbol->module },
						   &run->choice, FUNCTIONS_GRAPHED);

	map_put(&tracer->roots, address, (void *)&answers[chosen]);
	return chosen;
}

static void add_returns(const struct graph_tracer *tracer, const struct call_graph *graph,
			struct value *values)
{
	struct function_run *run = tracer->tracer.run;
	struct buffer list = { 0 };
	size_t callees;

	vector_for_each(call, &graph->calls) {
		if (call->has_returned)
			format_returned(&list, tracer->types,
					function_run_name(run, call->address)->text,
					call->returned);
		buffer_add_char(&list, '\0');
	}
	callees = strlen(buffer_text(&list)) + 1;
	if (callees > 1)
		values[SLOT_RETURNED] = value_string(
			VALUE_TEXT, source_string(run->source, list.data, callees - 1));
	values[SLOT_RETURNS] = value_string(
		VALUE_LIST, source_string(run->source, list.data + callees, list.length - callees));
	buffer_free(&list);
}

static void emit_graph(const struct graph_tracer *tracer, const struct call_graph *graph,
		       struct ftrace_record last)
{
	struct function_run *run = tracer->tracer.run;
	const struct timed_call *root = graph->calls.items;
	struct value values[FUNCTION_SLOT_COUNT] = { 0 };
	struct buffer list = { 0 };
	struct event head;

	if (root->duration_ns < graph->limits.least_ns) {
		source_count_filtered(run->source, 1);
		return;
	}
	last.context = graph->context;

	struct thread *thread = function_run_begin_event(run, &last, root->address, &head, values);

	if (!thread)
		return;
	for (const struct timed_call *call = root + 1; call < root + graph->calls.count; call++) {
		const struct string *name = function_run_name(run, call->address);

		buffer_add_unsigned(&list, call->depth);
		buffer_add_char(&list, ' ');
		buffer_add_unsigned(&list, call->duration_ns);
		buffer_add_char(&list, ' ');
		buffer_add(&list, name->text, name->length + 1);
	}
	values[SLOT_DURATION] = value_number(VALUE_DURATION, root->duration_ns);
	values[SLOT_CALLS] = value_string(
		VALUE_LIST, source_string(run->source, buffer_text(&list), list.length));
	if (graph->omitted)
		values[SLOT_CALLS_OMITTED] = value_number(VALUE_UNSIGNED, graph->omitted);
	if (tracer->types)
		add_returns(tracer, graph, values);
	head.stack = source_unwind(run->source, thread, &root->address, 1, NULL, STACK_KERNEL_ONLY);
	source_emit(run->source, &head, values, ARRAY_SIZE(values));
	buffer_free(&list);
}

/* These two return the graph that the thread is in afterwards. */
static struct call_graph *on_entry(struct graph_tracer *tracer, struct call_graph *graph,
				   const struct graph_step *step,
				   const struct ftrace_record *record)
{
	if ((graph && call_graph_enter(graph, step)) ||
	    !is_root(tracer, step->address, !graph && !step->kernel_depth))
		return graph;
	if (graph || tracer->graphs.count < MAX_OPEN_GRAPHS)
		return call_graph_begin(step, tracer->tracer.run->choice.limits, graph);
	source_emit_lost(tracer->tracer.run->source, record->time_ns, record->cpu, 1,
			 "trace fewer threads");
	return NULL;
}

static struct call_graph *on_return(struct graph_tracer *tracer, struct call_graph *graph,
				    const struct graph_step *step,
				    const struct ftrace_record *record)
{
	for (; graph; graph = call_graph_end(graph)) {
		call_graph_return(graph, step);
		if (graph->open.count)
			break;
		emit_graph(tracer, graph, *record);
	}
	return graph;
}

static void on_record(void *context, const struct ftrace_record *record)
{
	struct graph_tracer *tracer = context;
	bool is_entry = record->type == tracer->entry.type;
	const struct graph_layout *layout = is_entry ? &tracer->entry : &tracer->exit;
	const struct graph_step step = {
		.time_ns = record->time_ns,
		.context = record->context,
		.address = ftrace_record_field(record, layout->address),
		.kernel_depth = (int)ftrace_record_field(record, layout->depth),
		.returned = ftrace_record_field(record, layout->returned),
	};
	struct call_graph *before = map_get(&tracer->graphs, thread_key(record)), *graph;

	if (record->type != layout->type || !step.address)
		return;
	graph = (is_entry ? on_entry : on_return)(tracer, before, &step, record);
	if (graph == before)
		return;
	if (graph)
		map_put(&tracer->graphs, thread_key(record), graph);
	else
		map_remove(&tracer->graphs, thread_key(record));
}

/* After a loss, any unfinished graph may be incomplete, so all are dropped. */
static void on_lost(void *context, uint64_t time_ns, int cpu, uint64_t count)
{
	struct graph_tracer *tracer = context;

	map_free(&tracer->graphs, free_graphs);
	function_run_lost(tracer->tracer.run, time_ns, cpu, count);
}

static int find_layout(struct tracing *tracing, const char *name, struct graph_layout *layout,
		       struct error *err)
{
	const struct trace_field_request fields[] = { { "func", &layout->address },
						      { "depth", &layout->depth },
						      { NULL } };

	layout->type = tracing_find_fields(tracing, "ftrace", name, fields, err);
	return layout->type < 0 ? -1 : 0;
}

/* A kernel that can record returned values always does: its option only prints them. */
static void find_returns(struct graph_tracer *graph)
{
	const struct trace_field_request fields[] = { { "retval", &graph->exit.returned },
						      { NULL } };
	struct function_run *run = graph->tracer.run;
	struct error why;

	if (run->choice.returns == RETURNS_UNWANTED)
		return;
	if (tracing_find_fields(run->tracing, "ftrace", "funcgraph_exit", fields, &why) < 0)
		error_set(&why, "that takes Linux 6.5 with CONFIG_FUNCTION_GRAPH_RETVAL");
	else
		graph->types = kernel_types_load(&why);
	if (!graph->types && run->choice.returns == RETURNS_ASKED_FOR)
		engine_notice(run->source->engine, "the graphs have no return values: %s",
			      why.text);
}

/* NULL if instances have no function_graph here. */
static struct ftrace_instance *create_private(struct function_run *run, struct error *err)
{
	struct ftrace_instance *instance = ftrace_instance_create(run->tracing, "graph", err);
	struct buffer tracers = { 0 };

	if (instance && (ftrace_instance_read(instance, "available_tracers", &tracers) ||
			 !strstr(tracers.data, "function_graph"))) {
		ftrace_instance_destroy(instance);
		instance = NULL;
	}
	buffer_free(&tracers);
	return instance;
}

/*
 * An instance has no set_graph_function: it records every function, and ttop picks the roots by
 * name. That is too much for the whole system, and impossible without names.
 */
static int choose_instance(struct graph_tracer *graph, struct error *err)
{
	struct function_tracer *tracer = &graph->tracer;
	struct function_run *run = tracer->run;
	struct error ignored;

	if (!target_is_system(engine_target(run->source->engine)) && !run->symbols->hidden &&
	    !ftrace_top_limits_graphs(run->tracing))
		tracer->instance = create_private(run, &ignored);
	if (tracer->instance)
		return 0;
	tracer->instance = ftrace_instance_borrow_top(run->tracing, err);
	if (!tracer->instance)
		return error_set(err,
				 "cannot graph calls: %s, and an instance cannot do this here. "
				 "Try again when it is free.",
				 err->text);
	return function_filter_write(run, tracer->instance, "set_graph_function", FUNCTIONS_GRAPHED,
				     "", err);
}

int graph_tracer_start(struct graph_tracer *graph, struct error *err)
{
	struct function_tracer *tracer = &graph->tracer;
	struct function_run *run = tracer->run;
	struct ftrace_channel_options options = {
		.source = run->source,
		.scope = FTRACE_SCOPE_FUNCTIONS,
		.tracer = "function_graph",
		.uncounted = true,
		.ignore_cpu_list = true,
		.context = graph,
		.on_record = on_record,
		.on_lost = on_lost,
	};

	if (tracing_require(run->tracing, TRACING_FUNCTION_GRAPH, err) ||
	    find_layout(run->tracing, "funcgraph_entry", &graph->entry, err) ||
	    find_layout(run->tracing, "funcgraph_exit", &graph->exit, err) ||
	    choose_instance(graph, err) ||
	    function_filter_write(run, tracer->instance, "set_ftrace_notrace", FUNCTIONS_SKIPPED,
				  "", err))
		return -1;
	find_returns(graph);
	tracer->channel = ftrace_channel_open(tracer->instance, &options, err);
	return tracer->channel ? 0 : -1;
}

void graph_tracer_forget_thread(struct graph_tracer *graph, pid_t tid)
{
	free_graphs(map_remove(&graph->graphs, tid));
}

void graph_tracer_free(struct graph_tracer *graph)
{
	map_free(&graph->graphs, free_graphs);
	map_free(&graph->roots, NULL);
	if (graph->types)
		kernel_types_free(graph->types);
}
