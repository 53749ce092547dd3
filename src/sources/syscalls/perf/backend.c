#include "backend.h"

#define STACK_BYTES (16 * KIB)
#define MAX_FILTER_LENGTH 3500

static struct perf_backend *perf_of(struct backend *backend)
{
	return container_of(backend, struct perf_backend, backend);
}

static bool has_flag(const struct call_rules *rules, int number, uint16_t flag)
{
	return (rules->plans[0][number].flags | rules->plans[1][number].flags) & flag;
}

/* The events do not tell the ABI, so a number passes if either ABI wants it. */
static void add_number_filter(struct buffer *filter, const struct call_rules *rules, uint16_t flag)
{
	const int last = PLANNED_NUMBERS - 1;
	size_t start = filter->length;

	buffer_add_text(filter, "(id < 0");
	for (int number = 0; number <= last; number++) {
		int first = number;

		if (!has_flag(rules, number, flag))
			continue;
		while (number < last && has_flag(rules, number + 1, flag))
			number++;
		if (number == last)
			buffer_printf(filter, " || id >= %d", first);
		else
			buffer_printf(filter, " || (id >= %d && id <= %d)", first, number);
	}
	if (filter->length > MAX_FILTER_LENGTH) {
		filter->length = start;
		buffer_add_text(filter, "(id < 0 || id >= 0");
	}
	buffer_add_char(filter, ')');
}

static int load_formats(struct perf_backend *perf, struct error *err)
{
	struct tracepoint_formats *formats = &perf->formats;
	const struct trace_field_request entry[] = { { "id", &formats->entry_number },
						     { "args", &formats->entry_args },
						     { NULL } };
	const struct trace_field_request exit[] = { { "id", &formats->exit_number },
						    { "ret", &formats->exit_result },
						    { NULL } };
	const struct trace_field_request signal[] = { { "sig", &formats->signal_number },
						      { "code", &formats->signal_code },
						      { "sa_handler", &formats->signal_handler },
						      { NULL } };

	formats->entry_id =
		tracing_find_fields(perf->tracing, "raw_syscalls", "sys_enter", entry, err);
	formats->exit_id =
		tracing_find_fields(perf->tracing, "raw_syscalls", "sys_exit", exit, err);
	formats->signal_id =
		tracing_find_fields(perf->tracing, "signal", "signal_deliver", signal, err);
	return formats->entry_id < 0 || formats->exit_id < 0 || formats->signal_id < 0 ? -1 : 0;
}

static struct perf_watch *watch(struct perf_backend *perf, struct perf_channel *channel, int id,
				struct perf_watch_options *options, struct error *err)
{
	struct perf_event_attr *attr = &options->attr;

	options->what = "syscalls";
	attr->type = PERF_TYPE_TRACEPOINT;
	attr->config = id;
	attr->sample_type = PERF_SAMPLE_RAW | PERF_SAMPLE_REGS_USER;
	attr->sample_regs_user = channel == perf->entries ? ENTRY_REGISTERS : PERF_REGISTER_MASK;
	if (channel == perf->results && engine_options(perf->syscalls->source.engine)->max_stack &&
	    !perf->syscalls->rules.count_only) {
		attr->sample_type |= PERF_SAMPLE_STACK_USER;
		attr->sample_stack_user = STACK_BYTES;
	}
	return perf_watch_open(channel, options, err);
}

static struct perf_watch *watch_calls(struct perf_backend *perf, const char *result_filter,
				      struct error *err)
{
	struct perf_watch_options options = { 0 };
	struct buffer filter = { 0 };
	struct perf_watch *opened;

	if (result_filter)
		buffer_printf(&filter, "(%s) && ", result_filter);
	add_number_filter(&filter, &perf->syscalls->rules,
			  result_filter ? PLAN_SELECTED : PLAN_NOTE_ENTRY);
	options.filter = buffer_text(&filter);
	opened = result_filter ? watch(perf, perf->results, perf->formats.exit_id, &options, err) :
				 watch(perf, perf->entries, perf->formats.entry_id, &options, err);
	buffer_free(&filter);
	return opened;
}

/* Opens and closes the watches that the screen's switches decide on. */
static int follow_rules(struct perf_backend *perf, struct error *err)
{
	const struct call_rules *rules = &perf->syscalls->rules;
	struct perf_watch_options signals = { .tag = &perf->signals };

	if (rules->failing_only) {
		perf_watch_close(perf->other_results);
		perf->other_results = NULL;
	} else if (!perf->other_results) {
		perf->other_results = watch_calls(perf, "ret >= 0 || ret < -4095", err);
		if (!perf->other_results)
			return -1;
	}
	if (perf->signals || !(rules->signals || rules->exits))
		return 0;
	perf->signals = watch(perf, perf->results, perf->formats.signal_id, &signals, err);
	return perf->signals ? 0 : -1;
}

static void perf_apply_rules(struct backend *backend)
{
	struct perf_backend *perf = perf_of(backend);
	struct error err;

	if (follow_rules(perf, &err))
		engine_notice(perf->syscalls->source.engine, "%s", err.text);
}

static void perf_forget_thread(struct backend *backend, pid_t tid)
{
	thread_call_free(map_remove(&perf_of(backend)->calls, tid));
}

static void perf_disable(struct backend *backend)
{
	perf_channel_disable(perf_of(backend)->results);
	perf_channel_disable(perf_of(backend)->entries);
}

static void perf_close(struct backend *backend)
{
	struct perf_backend *perf = perf_of(backend);

	perf_channel_close(perf->results);
	perf_channel_close(perf->entries);
	perf_strings_close(perf->strings);
	tracing_close(perf->tracing);
	map_free(&perf->calls, thread_call_free);
	buffer_free(&perf->record);
	buffer_free(&perf->read.scratch);
	free(perf);
}

static int start(struct perf_backend *perf, struct error *err)
{
	struct syscalls *syscalls = perf->syscalls;
	const struct perf_channel_options entries = { .context = perf,
						      .on_sample = perf_calls_on_entry,
						      .on_lost = perf_calls_on_entries_lost };
	const struct perf_channel_options results = { .context = perf,
						      .on_sample = perf_calls_on_result,
						      .source = &syscalls->source };

	if (syscalls_prepare(syscalls, err))
		return -1;
	perf->tracing = tracing_open(err);
	if (!perf->tracing || tracing_require(perf->tracing, TRACING_EVENTS, err) ||
	    load_formats(perf, err))
		return -1;
	perf->entries = perf_channel_open(syscalls->source.engine, &entries, err);
	perf->results =
		perf->entries ? perf_channel_open(syscalls->source.engine, &results, err) : NULL;
	if (!perf->results)
		return -1;
	perf->strings = perf_strings_open(syscalls, perf->tracing, perf->entries);
	if (!watch_calls(perf, NULL, err) || !watch_calls(perf, "ret < 0 && ret >= -4095", err))
		return -1;
	return follow_rules(perf, err);
}

struct backend *perf_backend_open(struct syscalls *syscalls, struct error *err)
{
	struct perf_backend *perf = xnew(struct perf_backend);

	perf->backend = (struct backend){ .apply_rules = perf_apply_rules,
					  .forget_thread = perf_forget_thread,
					  .disable = perf_disable,
					  .close = perf_close };
	perf->syscalls = syscalls;
	perf->read = (struct late_read){ .late_flags = ITEM_LATE,
					 .out = &perf->record,
					 .rules = &syscalls->rules };
	if (!start(perf, err))
		return &perf->backend;
	perf_close(&perf->backend);
	return NULL;
}
