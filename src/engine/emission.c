/* From a source to the store, with the count of what is filtered or finds no room. */
#include <ttop/engine/capture.h>
#include <ttop/engine/event_types.h>
#include <ttop/engine/options.h>
#include <ttop/event/store.h>

#include "engine_private.h"

struct source_counts {
	const struct event_type *gap_type;
	struct source *source; /* set while events are unstored */
	uint64_t unstored, unstored_since_ns;
	uint64_t held_since_ns;
	_Atomic uint64_t filtered;
};

struct emission {
	struct source_counts counts[SOURCE_COUNT];
	uint64_t last_event_ns;
};

struct emission *emission_alloc(struct engine *engine)
{
	static const struct field gap_fields[] = {
		{ .name = "count", .slot = GAP_COUNT },
		{ .name = "remedy", .slot = GAP_REMEDY },
	};
	struct event_type gap = { .kind = "lost",
				  .fields = gap_fields,
				  .field_count = ARRAY_SIZE(gap_fields) };
	struct emission *emission = xnew(struct emission);

	for (enum source_id id = 0; id < SOURCE_COUNT; id++) {
		gap.source = engine->options->classes[id];
		if (gap.source)
			emission->counts[id].gap_type = engine_add_type(engine, &gap);
	}
	return emission;
}

static struct source_counts *counts_of(const struct source *source)
{
	return &source->engine->emission->counts[source->class->id];
}

void source_count_filtered(struct source *source, uint64_t count)
{
	atomic_fetch_add_explicit(&counts_of(source)->filtered, count, memory_order_relaxed);
}

void source_set_held_since(struct source *source, uint64_t time_ns)
{
	counts_of(source)->held_since_ns = time_ns;
}

uint64_t emission_oldest_held(const struct engine *engine)
{
	uint64_t oldest_ns = UINT64_MAX;

	for (enum source_id id = 0; id < SOURCE_COUNT; id++)
		oldest_ns = MIN(oldest_ns, engine->emission->counts[id].held_since_ns ?: oldest_ns);
	return oldest_ns;
}

uint64_t emission_filtered(const struct engine *engine, enum source_id id)
{
	return engine->emission->counts[id].filtered;
}

void engine_append(struct engine *engine, const struct event *head, const struct value *values,
		   size_t count)
{
	backlog_append(engine, head, values, count);
	engine->emission->last_event_ns = head->time_ns;
}

static void append_gap(struct source *source, uint64_t time_ns, int cpu, uint64_t count,
		       const char *remedy)
{
	struct event head = { time_ns, counts_of(source)->gap_type, .cpu = (int16_t)cpu,
			      .flags = EVENT_GAP };
	struct value values[] = {
		[GAP_COUNT] = value_number(VALUE_UNSIGNED, count),
		[GAP_REMEDY] =
			value_string(VALUE_TEXT, source_string(source, remedy, strlen(remedy))),
	};

	engine_append(source->engine, &head, values, ARRAY_SIZE(values));
}

void emission_report_unstored(void *source)
{
	struct source_counts *counts = counts_of(source);

	if (counts->unstored)
		append_gap(source, counts->unstored_since_ns, -1, counts->unstored,
			   "the output is too slow: raise --history");
	counts->unstored = 0;
}

/* Once events are lost, room is looked for again only after the round. */
static bool has_room(struct source *source)
{
	return !counts_of(source)->unstored && store_has_room(source->engine->store);
}

static void count_unstored(struct source *source, uint64_t time_ns, uint64_t count)
{
	struct source_counts *counts = counts_of(source);

	if (!counts->unstored)
		counts->unstored_since_ns = time_ns;
	counts->source = source;
	counts->unstored += count;
}

bool source_emit(struct source *source, const struct event *head, const struct value *values,
		 size_t count)
{
	struct engine *engine = source->engine;

	if (!has_room(source)) {
		/* A flood must not hide a new call site, and only a whole stack shows one. */
		if (!store_has_reserve_for(engine->store, backlog_flush(engine, head->stack))) {
			count_unstored(source, head->time_ns, !(head->flags & EVENT_QUIET));
			return false;
		}
		emission_report_unstored(source);
	}
	engine_append(engine, head, values, count);
	return true;
}

void source_emit_lost(struct source *source, uint64_t time_ns, int cpu, uint64_t count,
		      const char *remedy)
{
	if (!count)
		return;
	if (has_room(source))
		append_gap(source, time_ns, cpu, count, remedy);
	else
		count_unstored(source, time_ns, count);
}

void source_emit_gap(struct source *source, uint64_t time_ns, const char *cause)
{
	if (has_room(source))
		append_gap(source, time_ns, -1, 0, cause);
	else
		count_unstored(source, time_ns, 1);
}

void emission_publish(struct engine *engine, bool wait)
{
	struct emission *emission = engine->emission;

	for (enum source_id id = 0; id < SOURCE_COUNT; id++)
		if (emission->counts[id].unstored && store_has_room(engine->store))
			emission_report_unstored(emission->counts[id].source);

	bool has_news = backlog_advance(engine, wait);

	if (has_news)
		status_set_last_event(engine, emission->last_event_ns);
	store_publish(engine->store);
	if (has_news)
		status_note_change(engine);
}
