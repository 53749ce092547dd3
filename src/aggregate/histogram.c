#include <math.h>
#include <ttop/aggregate/histogram.h>
#include <ttop/base/units.h>

#define STEP_BITS 6
#define HISTOGRAM_CELLS ((size_t)HISTOGRAM_ROWS * HISTOGRAM_STEPS)

static size_t cell_of(uint64_t number)
{
	int shift = number < HISTOGRAM_STEPS ? 0 : 63 - __builtin_clzll(number) - STEP_BITS;

	return (size_t)shift * HISTOGRAM_STEPS + (number >> shift);
}

static uint64_t cell_start(size_t cell)
{
	size_t shift = cell < HISTOGRAM_STEPS ? 0 : cell / HISTOGRAM_STEPS - 1;

	return (uint64_t)(cell - shift * HISTOGRAM_STEPS) << shift;
}

static uint64_t count_in(uint64_t *const rows[], size_t cell)
{
	const uint64_t *row = rows[cell / HISTOGRAM_STEPS];

	return row ? row[cell % HISTOGRAM_STEPS] : 0;
}

static void count_one(uint64_t *rows[], size_t cell)
{
	uint64_t **row = &rows[cell / HISTOGRAM_STEPS];

	if (!*row)
		*row = xcalloc(HISTOGRAM_STEPS, sizeof(**row));
	(*row)[cell % HISTOGRAM_STEPS]++;
}

void histogram_free(struct histogram *histogram)
{
	for (size_t i = 0; i < HISTOGRAM_ROWS; i++) {
		free(histogram->rows[i]);
		free(histogram->negative_rows[i]);
	}
	*histogram = (struct histogram){ 0 };
}

bool histogram_add(struct histogram *histogram, struct value value)
{
	bool negative = value.kind == VALUE_SIGNED && value.as.signed_number < 0;
	long double number =
		negative ? (long double)value.as.signed_number : (long double)value.as.number;

	if (!value_is_number(value))
		return false;
	histogram->min = histogram->count ? MIN(histogram->min, number) : number;
	histogram->max = histogram->count ? MAX(histogram->max, number) : number;
	histogram->sum += number;
	histogram->count++;
	histogram->negative_count += negative;
	if (negative)
		count_one(histogram->negative_rows, cell_of(-value.as.number));
	else
		count_one(histogram->rows, cell_of(value.as.number));
	return true;
}

long double histogram_percentile(const struct histogram *histogram, double percent)
{
	uint64_t rank = (uint64_t)ceil(percent * (double)histogram->count / 100), seen = 0;

	if (percent >= 100)
		return histogram->max;
	for (size_t cell = HISTOGRAM_CELLS; histogram->negative_count && cell-- > 0;) {
		seen += count_in(histogram->negative_rows, cell);
		if (seen && seen >= rank)
			return MIN(-(long double)cell_start(cell), histogram->max);
	}
	for (size_t cell = 0; cell < HISTOGRAM_CELLS; cell++) {
		seen += count_in(histogram->rows, cell);
		if (seen && seen >= rank)
			return MAX((long double)cell_start(cell), histogram->min);
	}
	return 0;
}

size_t histogram_bars(const struct histogram *histogram,
		      struct histogram_bar bars[HISTOGRAM_MAX_BARS])
{
	uint64_t counts[65] = { 0 };
	size_t count = 0, first = ARRAY_SIZE(counts), last = 0;

	for (size_t cell = 0; cell < HISTOGRAM_CELLS; cell++) {
		size_t bits = cell ? 64 - (size_t)__builtin_clzll(cell_start(cell)) : 0;

		if (!count_in(histogram->rows, cell))
			continue;
		counts[bits] += count_in(histogram->rows, cell);
		first = MIN(first, bits);
		last = bits;
	}
	if (histogram->negative_count)
		bars[count++] = (struct histogram_bar){ 0, 0, histogram->negative_count, true };
	for (size_t bits = first; bits <= last; bits++) {
		uint64_t low = bits ? UINT64_C(1) << (bits - 1) : 0;

		bars[count++] =
			(struct histogram_bar){ low, low ? low - 1 + low : 0, counts[bits] };
	}
	return count;
}

void histogram_format_number(struct buffer *out, long double number, bool is_time)
{
	if (is_time && number >= 0)
		format_duration(out, (uint64_t)number);
	else
		buffer_printf(out, "%.0Lf", number);
}

void histogram_format_range(struct buffer *out, const struct histogram_bar *bar, bool is_time)
{
	if (bar->negative) {
		buffer_add_text(out, "< 0");
		return;
	}
	histogram_format_number(out, (long double)bar->low, is_time);
	if (bar->high == bar->low)
		return;
	buffer_add_text(out, " .. ");
	histogram_format_number(out, (long double)bar->high, is_time);
}

void histogram_format_summary(struct buffer *out, const struct histogram *histogram, bool is_time)
{
	static const int percents[] = { 50, 90, 99 };

	buffer_add_text(out, "count ");
	buffer_add_unsigned(out, histogram->count);
	if (!histogram->count)
		return;
	buffer_add_text(out, "  min ");
	histogram_format_number(out, histogram->min, is_time);
	for (size_t i = 0; i < ARRAY_SIZE(percents); i++) {
		buffer_printf(out, "  p%d ", percents[i]);
		histogram_format_number(out, histogram_percentile(histogram, percents[i]), is_time);
	}
	buffer_add_text(out, "  max ");
	histogram_format_number(out, histogram->max, is_time);
	buffer_add_text(out, "  mean ");
	histogram_format_number(out, histogram->sum / (long double)histogram->count, is_time);
}
