/* Tracepoints and probes as counters. */
#include <fnmatch.h>
#include <linux/perf_event.h>
#include <ttop/kernel/tracefs.h>

#include "names.h"

static int list_events(struct tracing *tracing, struct name_list *names, struct error *err)
{
	struct buffer text = { 0 };
	int result = tracing_require(tracing, TRACING_EVENTS, err);

	if (!result && !tracing_read(tracing, &text, "available_events"))
		for (char *rest = text.data, *line; (line = strsep(&rest, "\n"));)
			if (strchr(line, ':'))
				name_list_add(names, line);
	buffer_free(&text);
	return result;
}

void tracepoints_list(struct name_list *names)
{
	struct error ignored;
	struct tracing *tracing = tracing_open(&ignored);

	if (tracing)
		list_events(tracing, names, &ignored);
	tracing_close(tracing);
}

/* The kernel would count an event probe as 0 for ever, and refuses a synthetic event. */
static bool escapes_perf(const char *dynamic_events, const char *system, const char *event)
{
	char *line = xasprintf("e:%s/%s ", system, event);
	const char *found = strstr(dynamic_events, line);

	free(line);
	return !strcmp(system, "synthetic") || found;
}

/* It cuts @name into its two parts. */
static int add_tracepoint(struct tracing *tracing, const char *dynamic_events, char *name,
			  struct counter_list *counters, struct error *err)
{
	struct counter counter;

	if (counter_init(&counter, name, err))
		return -1;

	const char *system = strsep(&name, ":");
	int id = tracing_event_id(tracing, system, name, err);

	if (id < 0)
		return -1;
	if (escapes_perf(dynamic_events, system, name))
		return error_usage(err,
				   "the kernel cannot count %s, an event probe or synthetic event. "
				   "Watch it with ttop probe.",
				   counter.name);
	counter.type = PERF_TYPE_TRACEPOINT;
	counter.config[0] = id;
	vector_push(counters, counter);
	return 0;
}

int tracepoints_resolve(struct counter_list *counters, const char *system, const char *event,
			struct error *err)
{
	struct tracing *tracing = tracing_open(err);

	if (!tracing)
		return -1;

	char *pattern = xasprintf("%s:%s", system, event);
	struct buffer dynamic_events = { 0 };
	struct name_list names = { 0 };
	int result = list_events(tracing, &names, err);

	tracing_read(tracing, &dynamic_events, "dynamic_events");
	vector_sort(&names, compare_names);
	for (size_t i = 0; !result && i < names.count && counters->count <= GRID_MAX_COUNTERS; i++)
		if (!fnmatch(pattern, names.items[i], 0))
			result = add_tracepoint(tracing, buffer_text(&dynamic_events),
						names.items[i], counters, err);
	name_list_free(&names);
	buffer_free(&dynamic_events);
	free(pattern);
	tracing_close(tracing);
	return result;
}
