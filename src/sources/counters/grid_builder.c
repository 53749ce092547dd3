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

static void begin_grid(struct grid_builder *builder, const struct event *event)
{
	struct count_grid *grid = &builder->next;
	uint64_t breakdown = slot_number(event, GRID_BREAKDOWN);
	struct counted_thread thread;
	const char *items;
	int cpu;

	grid_free(grid);
	builder->readings = 0;
	grid->start_ns = slot_number(event, GRID_START);
	grid->elapsed_ns = slot_number(event, GRID_ELAPSED);
	grid->interval_ms = slot_number(event, GRID_INTERVAL);
	grid->breakdown = breakdown < BREAKDOWN_COUNT ? (enum breakdown)breakdown : BREAKDOWN_TOTAL;
	for (size_t left = slot_items(event, GRID_CPUS, sizeof(cpu), MAX_CPU_NUMBER + 2, &items);
	     left--; items += sizeof(cpu)) {
		memcpy(&cpu, items, sizeof(cpu));
		vector_push(&grid->cpus, CLAMP(cpu, ANY_CPU, MAX_CPU_NUMBER));
	}
	for (size_t left =
		     slot_items(event, GRID_THREADS, sizeof(thread), GRID_MAX_THREADS, &items);
	     left--; items += sizeof(thread)) {
		memcpy(&thread, items, sizeof(thread));
		thread.comm[COMM_SIZE - 1] = '\0';
		vector_push(&grid->threads, thread);
	}
}

static bool add_counter(struct count_grid *grid, const struct event *event)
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
	return grid_add_counter(grid, &counter);
}

static bool add_reading(struct count_grid *grid, const struct event *event)
{
	uint64_t cell = slot_number(event, READING_CELL);

	if (!grid->counters.count || cell >= grid_cell_count(grid))
		return false;
	grid->counters.items[grid->counters.count - 1].now[cell] = (struct reading){
		.value = slot_number(event, READING_VALUE),
		.enabled_ns = slot_number(event, READING_ENABLED),
		.running_ns = slot_number(event, READING_RUNNING),
		.supported = true,
	};
	return true;
}

/* A round whose start is gone from the history, or is in an earlier file, does not count. */
static bool end_grid(struct grid_builder *builder, const struct event *event)
{
	if (!grid_cell_count(&builder->next) || builder->readings != slot_number(event, END_EVENTS))
		return false;
	grid_free(&builder->grid);
	builder->grid = builder->next;
	builder->next = (struct count_grid){ 0 };
	builder->has_rows = slot_number(event, END_HAS_ROWS);
	return true;
}

bool grid_builder_feed(struct grid_builder *builder, const struct event *event)
{
	const char *kind = event->type->kind;

	if (!(event->flags & EVENT_QUIET) || event->type->source->id != SOURCE_COUNTERS)
		return false;
	if (!strcmp(kind, KIND_READING))
		builder->readings += add_reading(&builder->next, event);
	else if (!strcmp(kind, KIND_SETUP))
		builder->readings += add_counter(&builder->next, event);
	else if (!strcmp(kind, KIND_GRID))
		begin_grid(builder, event);
	else if (!strcmp(kind, KIND_END))
		return end_grid(builder, event);
	return false;
}

uint64_t grid_find_rounds(const struct history *history, uint64_t earliest, size_t rounds)
{
	uint64_t number = history->end;

	while (rounds && number > MAX(earliest, history->first))
		rounds -= !strcmp(history_at(history, --number)->type->kind, KIND_GRID);
	return number;
}

void grid_builder_free(struct grid_builder *builder)
{
	grid_free(&builder->grid);
	grid_free(&builder->next);
	*builder = (struct grid_builder){ 0 };
}
