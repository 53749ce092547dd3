#include <ttop/base/units.h>

#include "join_table.h"
#include "src/sources/probes/join/join.h"

/* The count comes only after a sorted print of the whole table, so it is read rarely. */
#define PAUSE_PER_READING 50
#define DROPPED_LABEL "\n    Dropped: "

/* Several queries can start at one event. A trigger is known by its first variable's name. */
static uint64_t read_dropped(const struct probe *probe)
{
	const struct planned_trigger *start = &probe->plan->triggers.items[0];
	const char *variable =
		strstr(start->text, JOIN_TRIGGER_OPTIONS) + strlen(JOIN_TRIGGER_OPTIONS);
	char *name = xstrndup(variable, strcspn(variable, "="));
	char *instance = ftrace_instance_path(probe->owner->instance, "events");
	struct buffer tables = { 0 };
	const char *at = NULL;
	uint64_t dropped;

	if (!tracing_read(probe->owner->tracing, &tables, "%s/%s/hist", instance, start->event))
		at = strstr(tables.data, name);
	at = at ? strstr(at, DROPPED_LABEL) : NULL;
	dropped = at ? strtoull(at + strlen(DROPPED_LABEL), NULL, 10) : 0;
	buffer_free(&tables);
	free(instance);
	free(name);
	return dropped;
}

struct dropped_starts {
	struct source *source;
	uint64_t count;
};

static void report_dropped(void *context)
{
	const struct dropped_starts *dropped = context;

	source_emit_lost(dropped->source, monotonic_ns(), -1, dropped->count,
			 "a query's table of starts is full: join on a field with fewer values");
}

void probe_report_dropped_starts(struct probe *probe)
{
	struct source *source = &probe->owner->source;
	uint64_t begin_ns = monotonic_ns(), dropped;

	if (!probe->armed || !probe->plan->triggers.count || join_is_open(probe->join))
		return;
	dropped = read_dropped(probe);
	probe->join_due_ns = begin_ns + (monotonic_ns() - begin_ns) * PAUSE_PER_READING;
	if (dropped <= probe->dropped_starts)
		return;
	capture_call(source->engine, report_dropped,
		     &(struct dropped_starts){ source, dropped - probe->dropped_starts });
	probe->dropped_starts = dropped;
}
