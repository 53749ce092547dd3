#include <math.h>
#include <stdio.h>
#include <ttop/kernel/machine.h>

#include "rounds.h"

/* The items of an array that a slot holds; none if there are more than @max. */
static size_t slot_items(const struct event *event, size_t slot, size_t item_size, size_t max,
			 const char **items)
{
	struct value value = event_value(event, slot);

	*items = value_text(value);
	if (!*items || value.as.string->length / item_size > max)
		return 0;
	return value.as.string->length / item_size;
}

static void begin_sheet(struct sheet_builder *builder, const struct event *event)
{
	struct count_sheet *sheet = &builder->next;
	uint64_t breakdown = slot_number(event, SHEET_BREAKDOWN);
	struct counted_thread thread;
	const char *items;
	int cpu;

	sheet_free(sheet);
	builder->readings = 0;
	sheet->start_ns = slot_number(event, SHEET_START);
	sheet->elapsed_ns = slot_number(event, SHEET_ELAPSED);
	sheet->interval_ms = slot_number(event, SHEET_INTERVAL);
	sheet->breakdown =
		breakdown < BREAKDOWN_COUNT ? (enum breakdown)breakdown : BREAKDOWN_TOTAL;
	for (size_t left = slot_items(event, SHEET_CPUS, sizeof(cpu), MAX_CPU_NUMBER + 2, &items);
	     left--; items += sizeof(cpu)) {
		memcpy(&cpu, items, sizeof(cpu));
		vector_push(&sheet->cpus, CLAMP(cpu, ANY_CPU, MAX_CPU_NUMBER));
	}
	for (size_t left =
		     slot_items(event, SHEET_THREADS, sizeof(thread), SHEET_MAX_THREADS, &items);
	     left--; items += sizeof(thread)) {
		memcpy(&thread, items, sizeof(thread));
		thread.comm[COMM_SIZE - 1] = '\0';
		vector_push(&sheet->threads, thread);
	}
}

static bool add_counter(struct count_sheet *sheet, const struct event *event)
{
	const char *name = value_text(event_value(event, SETUP_NAME));
	const char *unit = value_text(event_value(event, SETUP_UNIT));
	uint64_t scale_bits = slot_number(event, SETUP_SCALE);
	struct counter counter = {
		.type = (uint32_t)slot_number(event, SETUP_TYPE),
		.excluded = (uint32_t)slot_number(event, SETUP_EXCLUDED),
		.config = { slot_number(event, SETUP_CONFIG), slot_number(event, SETUP_CONFIG1),
			    slot_number(event, SETUP_CONFIG2) },
		.since_ns = slot_number(event, SETUP_SINCE),
	};

	snprintf(counter.name, sizeof(counter.name), "%s", name ? name : "");
	snprintf(counter.unit, sizeof(counter.unit), "%s", unit ? unit : "");
	memcpy(&counter.scale, &scale_bits, sizeof(counter.scale));
	if (!isfinite(counter.scale) || counter.scale <= 0)
		counter.scale = 1;
	return sheet_add_counter(sheet, &counter);
}

static bool add_reading(struct count_sheet *sheet, const struct event *event)
{
	uint64_t cell = slot_number(event, READING_CELL);

	if (!sheet->counters.count || cell >= sheet_cell_count(sheet))
		return false;
	sheet->counters.items[sheet->counters.count - 1].now[cell] = (struct reading){
		.value = slot_number(event, READING_VALUE),
		.enabled_ns = slot_number(event, READING_ENABLED),
		.running_ns = slot_number(event, READING_RUNNING),
		.supported = true,
	};
	return true;
}

/* A round whose start is gone from the history, or is in an earlier file, does not count. */
static bool end_sheet(struct sheet_builder *builder, const struct event *event)
{
	if (!sheet_cell_count(&builder->next) ||
	    builder->readings != slot_number(event, END_EVENTS))
		return false;
	sheet_free(&builder->sheet);
	builder->sheet = builder->next;
	builder->next = (struct count_sheet){ 0 };
	builder->has_rows = slot_number(event, END_HAS_ROWS);
	return true;
}

bool sheet_builder_feed(struct sheet_builder *builder, const struct event *event)
{
	const char *kind = event->type->kind;

	if (!(event->flags & EVENT_QUIET) || event->type->source->id != SOURCE_COUNTERS)
		return false;
	if (!strcmp(kind, KIND_READING))
		builder->readings += add_reading(&builder->next, event);
	else if (!strcmp(kind, KIND_SETUP))
		builder->readings += add_counter(&builder->next, event);
	else if (!strcmp(kind, KIND_SHEET))
		begin_sheet(builder, event);
	else if (!strcmp(kind, KIND_END))
		return end_sheet(builder, event);
	return false;
}

uint64_t sheet_find_rounds(const struct history *history, uint64_t earliest, size_t rounds)
{
	uint64_t number = history->end;

	while (rounds && number > MAX(earliest, history->first))
		rounds -= !strcmp(history_at(history, --number)->type->kind, KIND_SHEET);
	return number;
}

void sheet_builder_free(struct sheet_builder *builder)
{
	sheet_free(&builder->sheet);
	sheet_free(&builder->next);
	*builder = (struct sheet_builder){ 0 };
}
