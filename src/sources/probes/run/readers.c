#include "readers.h"
#include "src/sources/probes/join/join.h"
#include "src/sources/probes/tracefs/kernel_filter.h"
#include "src/sources/probes/watch/watchpoint.h"

#define NEVER "common_pid < 0"

/* One type has the fields of all of the probe's events. */
static void add_type(struct probe *probe)
{
	struct event_type model = { probe->owner->source.class, "probe", probe->label };
	struct event_fields fields = { .slot_count = probe->plan->timed };

	if (probe->plan->timed)
		vector_push(&fields, (struct field){ "duration_ns", NULL, TIMED_DURATION_SLOT,
						     FIELD_VARIES });
	vector_for_each(event, &probe->plan->events)
		if (event->overload && fields.slot_count == probe->plan->timed) {
			probe->overload_slot = (uint8_t)fields.slot_count++;
			vector_push(&fields,
				    (struct field){ OVERLOAD_FIELD, NULL, probe->overload_slot });
		}
	for (size_t i = 0; i < probe->plan->events.count; i++)
		layout_add_fields(&probe->readers[i].layout, &fields);
	event_fields_add_subject(&fields);
	probe->slot_count = fields.slot_count;
	model.fields = fields.items;
	model.field_count = fields.count;
	probe->type = engine_add_type(probe->owner->source.engine, &model);
	vector_free(&fields);
}

static bool part_can_filter(const struct probe *probe, enum event_part part)
{
	for (size_t i = 0; i < probe->plan->events.count; i++)
		if (probe->readers[i].event->part == part &&
		    layout_can_filter(&probe->readers[i].layout, probe->plan->filter))
			return true;
	return false;
}

/*
 * A timed function's filter chooses among its entries, unless it tests the result. A place that
 * cannot read what the filter tests has no hits.
 */
static int make_filters(struct probe *probe, struct error *err)
{
	const struct probe_plan *plan = probe->plan;
	enum event_part part = !plan->paired ? PART_HIT : plan->timed ? PART_ENTRY : PART_RETURN;

	if (plan->timed && !part_can_filter(probe, PART_ENTRY) &&
	    part_can_filter(probe, PART_RETURN)) {
		part = PART_RETURN;
		probe->filters_returns = true;
	} else if (plan->timed && !part_can_filter(probe, PART_ENTRY)) {
		return error_usage(err, "the filter of a timed function tests its arguments or its "
					"result, but not both. Use --filter for one of them.");
	}
	for (size_t i = 0; i < plan->events.count; i++) {
		struct event_reader *reader = &probe->readers[i];

		if (reader->event->part != part)
			continue;
		if (!layout_can_filter(&reader->layout, plan->filter) &&
		    part_can_filter(probe, part))
			reader->filter = xstrdup(NEVER);
		else
			reader->filter = kernel_filter_make(&reader->layout, plan->filter, err);
		if (!reader->filter)
			return -1;
	}
	return 0;
}

int probe_load_readers(struct probe *probe, struct error *err)
{
	struct probe_source *probes = probe->owner;

	for (size_t i = 0; i < probe->plan->events.count; i++) {
		struct event_reader *reader = &probe->readers[i];

		reader->probe = probe;
		reader->event = &probe->plan->events.items[i];
		if (reader->event->kind == PROBE_WATCHPOINT ?
			    watchpoint_load_layout(&reader->layout, err) :
			    layout_load(&reader->layout, probes->tracing, reader->event->group,
					reader->event->name, err))
			return -1;
		layout_add_meanings(&reader->layout, &reader->event->meanings);
		if (late_names_prepare(&probes->late_names, &reader->layout, err))
			return -1;
	}
	if (probe->plan->filter && make_filters(probe, err)) {
		error_format(err, err->status, "%s: %s", probe->label, err->text);
		return -1;
	}
	join_alloc(probe);
	add_type(probe);
	return 0;
}
