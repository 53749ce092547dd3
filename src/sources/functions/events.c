/* Names and event types for function addresses, and stopping when events come too fast. */
#include "private.h"

#include <stdio.h>
#include <ttop/engine/for_sources.h>

static const struct field fields[] = {
	{ "parent", NULL, SLOT_PARENT },
	{ "subject", NULL, SLOT_PARENT, FIELD_INTERNAL },
	{ "context", NULL, SLOT_CONTEXT, FIELD_OPTIONAL },
	{ "duration_ns", NULL, SLOT_DURATION, FIELD_OPTIONAL | FIELD_VARIES },
	{ "calls", NULL, SLOT_CALLS, FIELD_OPTIONAL | FIELD_VARIES },
	{ "calls_omitted", NULL, SLOT_CALLS_OMITTED, FIELD_OPTIONAL | FIELD_VARIES },
	{ "returned", NULL, SLOT_RETURNED, FIELD_OPTIONAL | FIELD_VARIES },
	{ "returns", NULL, SLOT_RETURNS, FIELD_OPTIONAL | FIELD_VARIES },
};

static const char *const context_names[] = {
	[FTRACE_IN_SOFTIRQ] = "softirq",
	[FTRACE_IN_HARDIRQ] = "hardirq",
	[FTRACE_IN_NMI] = "nmi",
};

const struct string *function_run_name(struct function_run *run, uint64_t address)
{
	const struct string *name = map_get(&run->names_by_address, address);

	if (name)
		return name;

	const struct kernel_symbol *symbol = kallsyms_at(run->symbols, address);
	char hex[24];
	const char *text = symbol ? symbol->name : hex;

	snprintf(hex, sizeof(hex), "0x%llx", (unsigned long long)address);
	name = shared_get(source_string(run->source, text, strlen(text)));
	map_put(&run->names_by_address, address, (void *)name);
	return name;
}

const struct event_type *function_type_add(struct source *source, const char *name)
{
	return engine_add_type(source->engine,
			       &(struct event_type){ source->class, "function", name, fields,
						     ARRAY_SIZE(fields) });
}

static const struct event_type *type_at(struct function_run *run, uint64_t address)
{
	const struct event_type *type = map_get(&run->types_by_address, address);

	if (type)
		return type;

	const struct string *name = function_run_name(run, address);

	type = map_get(run->types_by_name, name->shared.hash);
	if (!type) {
		type = function_type_add(run->source, name->text);
		map_put(run->types_by_name, name->shared.hash, (void *)type);
	}
	map_put(&run->types_by_address, address, (void *)type);
	return type;
}

/* Records carry no thread name, and /proc has none after exit, so ftrace's saved names are used. */
static void recall_comm(struct function_run *run, struct thread *thread)
{
	char comm[COMM_SIZE] = "<...>", key[16];
	struct buffer text = { 0 };
	size_t key_length = snprintf(key, sizeof(key), "%d ", thread_tid(thread));

	tracing_read(run->tracing, &text, "saved_cmdlines");
	for (char *rest = text.data, *line; (line = strsep(&rest, "\n"));)
		if (!strncmp(line, key, key_length))
			snprintf(comm, sizeof(comm), "%s", line + key_length);
	thread_set_comm(thread, comm);
	buffer_free(&text);
}

struct thread *function_run_begin_event(struct function_run *run,
					const struct ftrace_record *record, uint64_t address,
					struct event *head, struct value *values)
{
	struct thread *thread = threads_find_tid(engine_threads(run->source->engine), record->tid);
	const char *context = context_names[record->context];

	if (!strcmp(thread_task(thread)->comm, "<unknown>"))
		recall_comm(run, thread);
	if (!source_wants(run->source, thread, record->cpu))
		return NULL;
	*head = (struct event){ .time_ns = record->time_ns,
				.type = type_at(run, address),
				.task = thread_task(thread),
				.cpu = (int16_t)record->cpu };
	if (context)
		values[SLOT_CONTEXT] = value_string(
			VALUE_TEXT, source_string(run->source, context, strlen(context)));
	return thread;
}

void function_run_lost(struct function_run *run, uint64_t time_ns, int cpu, uint64_t count)
{
	struct engine *engine = run->source->engine;
	struct error err;

	source_emit_lost(run->source, time_ns, cpu, count,
			 "raise --buffer, or trace fewer functions");
	if (!ftrace_overload_note_loss(&run->overload) || *run->overloaded ||
	    engine_options(engine)->allowed & ALLOW_HIGH_RATE)
		return;
	*run->overloaded = true;
	error_set(
		&err,
		"stopped tracing kernel functions: for %d s they were called faster than ttop can "
		"drain. Trace fewer functions or processes, or pass --allow high-rate.",
		FTRACE_OVERLOAD_S);
	engine_fail(engine, &err);
	engine_switch_source(engine, SOURCE_FUNCTIONS, false);
}
