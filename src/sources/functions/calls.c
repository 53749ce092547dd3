/* -T: one event for each call, from the function tracer. */
#include "private.h"

#include <ttop/engine/for_sources.h>

/* The traced function's frame has the address just after its call to the tracer. */
#define CALL_SITE_REACH 16

/* The frames before the function's own are ftrace's trampoline. */
static size_t trampoline_depth(const struct ftrace_record *record, uint64_t address)
{
	for (size_t i = 0; i < record->depth; i++)
		if (record->stack[i] - address <= CALL_SITE_REACH)
			return i;
	return 0;
}

static void on_record(void *context, const struct ftrace_record *record)
{
	struct function_run *run = context;
	uint64_t ip = ftrace_record_field(record, run->call_layout.ip);
	uint64_t parent_ip = ftrace_record_field(record, run->call_layout.parent_ip);
	struct value values[SLOT_CONTEXT + 1] = { 0 };
	struct event head;

	if (!ip)
		return;

	struct thread *thread = function_run_begin_event(run, record, ip, &head, values);

	if (!thread)
		return;
	/* A call can be the last instruction of its function. */
	if (parent_ip)
		values[SLOT_PARENT] = value_string(
			VALUE_STRING, function_run_name(run, parent_ip - !run->symbols->hidden));

	size_t skipped = trampoline_depth(record, ip);

	if (record->depth)
		head.stack = source_unwind(run->source, thread, record->stack + skipped,
					   record->depth - skipped, NULL, STACK_KERNEL_ONLY);
	else
		head.stack = source_unwind(run->source, thread, NULL, 0, NULL, STACK_SHED);
	source_emit(run->source, &head, values, ARRAY_SIZE(values));
}

static void on_lost(void *context, uint64_t time_ns, int cpu, uint64_t count)
{
	function_run_lost(context, time_ns, cpu, count);
}

int call_tracer_start(struct function_tracer *tracer, struct error *err)
{
	static const char filter[] = "set_ftrace_filter";
	struct function_run *run = tracer->run;
	struct ftrace_channel_options options = {
		.source = run->source,
		.scope = FTRACE_SCOPE_FUNCTIONS,
		.stacks = engine_options(run->source->engine)->max_stack,
		.tracer = "function",
		.context = run,
		.on_record = on_record,
		.on_lost = on_lost,
	};

	if (ftrace_function_layout_load(&run->call_layout, run->tracing, err))
		return -1;
	tracer->instance = ftrace_instance_create(run->tracing, "functions", err);
	if (!tracer->instance ||
	    function_filter_write(run, tracer->instance, filter, FUNCTIONS_TRACED, "", err))
		return -1;
	/* The tracer is set last and so runs first: a call precedes its stack. */
	if (options.stacks && function_filter_write(run, tracer->instance, filter, FUNCTIONS_TRACED,
						    ":stacktrace", err))
		return -1;
	tracer->channel = ftrace_channel_open(tracer->instance, &options, err);
	return tracer->channel ? 0 : -1;
}
