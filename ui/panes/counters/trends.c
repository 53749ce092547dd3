#include "trends.h"

#include <ttop/base/hash.h>
#include <ttop/base/units.h>

/* Bounds the memory that a forged recording can ask for. */
#define MAX_TRENDS 65536

static uint64_t row_key(const struct counter *counter, size_t part)
{
	return hash_add(hash_add(hash_text(counter->name), counter->since_ns), part);
}

const struct trend *trends_find(const struct trends *trends, const struct counter *counter,
				size_t part)
{
	const struct trend *trend = map_get(&trends->by_row, row_key(counter, part));

	return trend && trend->has_rate ? trend : NULL;
}

static void extend(struct trend *trend, struct reading now, uint64_t now_ns, double scale)
{
	struct reading growth = { now.value - trend->last.value,
				  now.enabled_ns - trend->last.enabled_ns,
				  now.running_ns - trend->last.running_ns };

	if (now_ns <= trend->last_ns || now.value < trend->last.value)
		return;
	memmove(trend->rates, trend->rates + 1, (TREND_LENGTH - 1) * sizeof(*trend->rates));
	trend->rates[TREND_LENGTH - 1] = (double)reading_scaled(growth) * scale * NS_PER_S /
					 (double)(now_ns - trend->last_ns);
	trend->has_rate = true;
	trend->last = now;
	trend->last_ns = now_ns;
}

static void take_counter(struct trends *trends, const struct counter *counter)
{
	const struct count_grid *grid = &trends->builder.grid;

	for (size_t part = 0; part < grid_part_count(grid); part++) {
		struct trend *trend = map_get(&trends->by_row, row_key(counter, part));

		if (!trend && trends->by_row.count == MAX_TRENDS)
			return;
		if (!trend) {
			trend = xnew(struct trend);
			trend->last_ns = counter->since_ns;
			map_put(&trends->by_row, row_key(counter, part), trend);
		}
		extend(trend, grid_sum(grid, counter, part), grid->elapsed_ns, counter->scale);
	}
}

static void take_round(struct trends *trends)
{
	struct count_grid *grid = &trends->builder.grid;

	if (!trends->has_breakdown)
		trends->breakdown = grid->breakdown;
	trends->has_breakdown = true;
	grid->breakdown = trends->breakdown;
	if (grid->start_ns != trends->start_ns)
		map_free(&trends->by_row, free);
	trends->start_ns = grid->start_ns;
	if (trends->builder.has_rows && grid_tells_apart(grid, grid->breakdown))
		vector_for_each(counter, &grid->counters)
			take_counter(trends, counter);
}

void trends_update(struct trends *trends, const struct history *history)
{
	/*
	 * Two more rounds are read: the first is only a baseline, and the last may be incomplete.
	 */
	for (uint64_t number = grid_find_rounds(history, trends->next_event, TREND_LENGTH + 2);
	     number < history->end; number++)
		if (grid_builder_feed(&trends->builder, history_at(history, number)))
			take_round(trends);
	trends->next_event = history->end;
}

void trends_clear(struct trends *trends)
{
	grid_builder_free(&trends->builder);
	map_free(&trends->by_row, free);
	trends->next_event = 0;
}
