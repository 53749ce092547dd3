/* The distribution of a numeric field, in bounded memory. */
#pragma once

#include <ttop/aggregate/field.h>

#define HISTOGRAM_STEPS 64 /* in each power of two: percentiles are right to 1/64 */
#define HISTOGRAM_ROWS 59
#define HISTOGRAM_MAX_BARS 66

/* A zeroed one is empty. */
struct histogram {
	uint64_t count, negative_count;
	long double min, max, sum;
	/* Each is NULL until it is needed, and then has HISTOGRAM_STEPS counts. */
	uint64_t *rows[HISTOGRAM_ROWS], *negative_rows[HISTOGRAM_ROWS];
};

/* From @low to @high, both included; or everything below 0. */
struct histogram_bar {
	uint64_t low, high, count;
	bool negative;
};

static inline bool value_is_number(struct value value)
{
	return value.kind >= VALUE_SIGNED && value.kind <= VALUE_DURATION;
}

void histogram_free(struct histogram *histogram);
/* False, and no change, if the value is no number. */
bool histogram_add(struct histogram *histogram, struct value value);
/* The least value that @percent of them do not exceed. Exact below 128. */
long double histogram_percentile(const struct histogram *histogram, double percent);
/* One for each power of two, from the first that holds a value to the last. Returns how many. */
size_t histogram_bars(const struct histogram *histogram,
		      struct histogram_bar bars[HISTOGRAM_MAX_BARS]);

void histogram_format_number(struct buffer *out, long double number, bool is_time);
/* "4 .. 7", "1.02 us .. 2.05 us". */
void histogram_format_range(struct buffer *out, const struct histogram_bar *bar, bool is_time);
/* "count 12  min 1  p50 4  p90 9  p99 12  max 12  mean 5". */
void histogram_format_summary(struct buffer *out, const struct histogram *histogram, bool is_time);
