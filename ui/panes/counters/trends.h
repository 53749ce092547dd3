/* The latest grid of a history, and the rates that led up to it. A zeroed one is empty. */
#pragma once

#include <ttop/base/map.h>
#include <ttop/sources/counters.h>

#define TREND_LENGTH 60

/* The recent rates of one counter on one CPU or thread, or in total. */
struct trend {
	double rates[TREND_LENGTH]; /* for each second, in its unit; the latest is the last */
	bool has_rate;
	struct reading last;
	uint64_t last_ns;
};

struct trends {
	enum breakdown breakdown;
	bool has_breakdown; /* else the first grid's own is taken */
	struct grid_builder builder;
	struct map by_row;
	uint64_t next_event, start_ns;
};

/* Reads the rounds of counts that were added since the last call. */
void trends_update(struct trends *trends, const struct history *history);
/* NULL if the counter has not been through an interval. */
const struct trend *trends_find(const struct trends *trends, const struct counter *counter,
				size_t part);
/* Forgets all counts, but keeps the chosen breakdown. */
void trends_clear(struct trends *trends);
