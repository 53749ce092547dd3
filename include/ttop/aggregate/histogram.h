/* The distribution of a numeric field, in constant memory. */
#pragma once

#include <ttop/aggregate/field.h>

#define HISTOGRAM_STEPS 64 /* in each power of two: percentiles are right to 1/64 */
#define HISTOGRAM_CELLS (59 * HISTOGRAM_STEPS)
#define HISTOGRAM_MAX_BARS 66

/* A zeroed one is empty. */
struct histogram {
	uint64_t count, negative_count;
	long double min, max, sum;
	uint64_t cells[HISTOGRAM_CELLS], negative_cells[HISTOGRAM_CELLS];
};

/* From @low to @high, both included; or everything below 0. */
struct histogram_bar {
	uint64_t low, high, count;
	bool negative;
};

/* False, and no change, if the value is no number. */
bool histogram_add(struct histogram *histogram, struct value value);
/* The least value that @percent of them do not exceed. Exact below 128. */
long double histogram_percentile(const struct histogram *histogram, double percent);
/* One for each power of two, from the first that holds a value to the last. Returns how many. */
size_t histogram_bars(const struct histogram *histogram,
		      struct histogram_bar bars[HISTOGRAM_MAX_BARS]);

/* "4 .. 7", "1.02 us .. 2.05 us". */
void histogram_format_range(struct buffer *out, const struct histogram_bar *bar, bool is_time);
/* "count 12  min 1  p50 4  p90 9  p99 12  max 12  mean 5". */
void histogram_format_summary(struct buffer *out, const struct histogram *histogram, bool is_time);
