/* Amounts as people read them, and the figures that follow from two counters. */
#include "figures.h"

#include <linux/perf_event.h>
#include <stdio.h>
#include <ttop/base/units.h>

#define CACHE_MISS (PERF_COUNT_HW_CACHE_RESULT_MISS << 16)

/* A hardware counter that is best read against another. */
static const struct ratio {
	uint64_t config, base_config;
	double factor;
	const char *suffix;
} ratios[] = {
	{ PERF_COUNT_HW_INSTRUCTIONS, PERF_COUNT_HW_CPU_CYCLES, 1, " insn per cycle" },
	{ PERF_COUNT_HW_BRANCH_MISSES, PERF_COUNT_HW_BRANCH_INSTRUCTIONS, 100,
	  "% of all branches" },
	{ PERF_COUNT_HW_CACHE_MISSES, PERF_COUNT_HW_CACHE_REFERENCES, 100, "% of all cache refs" },
	{ PERF_COUNT_HW_STALLED_CYCLES_FRONTEND, PERF_COUNT_HW_CPU_CYCLES, 100, "% of all cycles" },
	{ PERF_COUNT_HW_STALLED_CYCLES_BACKEND, PERF_COUNT_HW_CPU_CYCLES, 100, "% of all cycles" },
};

static void add_grouped_digits(struct buffer *out, const char *digits)
{
	size_t whole = strspn(digits, "0123456789");

	for (size_t i = 0; i < whole; i++) {
		if (i && (whole - i) % 3 == 0)
			buffer_add_char(out, ',');
		buffer_add_char(out, digits[i]);
	}
	buffer_add_text(out, digits + whole);
}

void format_grouped(struct buffer *out, uint64_t number)
{
	char digits[24];

	snprintf(digits, sizeof(digits), "%llu", (unsigned long long)number);
	add_grouped_digits(out, digits);
}

void counter_format_amount(struct buffer *out, const struct counter *counter,
			   struct reading reading)
{
	char digits[64];

	if (!reading.supported) {
		buffer_add_text(out, "<not supported>");
	} else if (!reading_is_counted(reading)) {
		buffer_add_text(out, "<not counted>");
	} else if (counter->scale == 1) {
		format_grouped(out, reading_scaled(reading));
	} else {
		snprintf(digits, sizeof(digits), "%.2f",
			 (double)reading_scaled(reading) * counter->scale);
		add_grouped_digits(out, digits);
	}
}

static bool is_clock(const struct counter *counter)
{
	return counter->type == PERF_TYPE_SOFTWARE &&
	       counter->config[0] <= PERF_COUNT_SW_TASK_CLOCK;
}

/* The count per nanosecond of elapsed time, so that counters added later are comparable. */
static double pace(const struct count_grid *grid, const struct counter *counter, size_t part)
{
	uint64_t from_ns = MAX(grid->elapsed_before_ns, counter->since_ns);

	if (grid->elapsed_ns <= from_ns)
		return 0;
	return (double)reading_scaled(grid_sum(grid, counter, part)) /
	       (double)(grid->elapsed_ns - from_ns);
}

/* Of the counter that is like @like but for its config; 0 if there is none. */
static double base_pace(const struct count_grid *grid, const struct counter *like, uint64_t config,
			size_t part)
{
	vector_for_each(counter, &grid->counters)
		if (counter->type == like->type && counter->config[0] == config &&
		    counter->excluded == like->excluded)
			return pace(grid, counter, part);
	return 0;
}

static double cpus_used(const struct count_grid *grid, size_t part)
{
	vector_for_each(counter, &grid->counters)
		if (is_clock(counter))
			return pace(grid, counter, part);
	return 0;
}

static bool format_ratio(struct buffer *out, double amount, double base, int decimals,
			 const char *suffix)
{
	if (base > 0)
		buffer_printf(out, "%.*f%s", decimals, amount / base, suffix);
	return base > 0;
}

bool counter_format_figure(struct buffer *out, const struct count_grid *grid,
			   const struct counter *counter, size_t part)
{
	uint64_t config = counter->config[0];
	double own = pace(grid, counter, part);

	if (!reading_is_counted(grid_sum(grid, counter, part)))
		return false;
	if (is_clock(counter))
		return format_ratio(out, own, 1, 3, " CPUs utilized");
	if (counter->type == PERF_TYPE_HW_CACHE && config & CACHE_MISS)
		return format_ratio(out, 100 * own,
				    base_pace(grid, counter, config & ~CACHE_MISS, part), 2,
				    "% of all accesses");
	if (counter->type != PERF_TYPE_HARDWARE)
		return false;
	if (config == PERF_COUNT_HW_CPU_CYCLES)
		return format_ratio(out, own, cpus_used(grid, part), 3, " GHz");
	for (const struct ratio *ratio = ratios; ratio < ratios + ARRAY_SIZE(ratios); ratio++)
		if (config == ratio->config)
			return format_ratio(out, ratio->factor * own,
					    base_pace(grid, counter, ratio->base_config, part), 2,
					    ratio->suffix);
	return false;
}

bool counter_format_cpu_rate(struct buffer *out, const struct count_grid *grid,
			     const struct counter *counter, size_t part)
{
	static const char *const suffixes[] = { " /sec", " K/sec", " M/sec", " G/sec" };
	double amount = pace(grid, counter, part) * NS_PER_S, cpus = cpus_used(grid, part);
	size_t step = 0;

	if (counter->scale != 1 || !reading_is_counted(grid_sum(grid, counter, part)))
		return false;
	for (; amount > 1000 * cpus && step + 1 < ARRAY_SIZE(suffixes); step++)
		amount /= 1000;
	return format_ratio(out, amount, cpus, 3, suffixes[step]);
}
