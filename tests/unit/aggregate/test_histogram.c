#include <ttop/aggregate/histogram.h>
#include <ttop/base/memory.h>

#include "tests/support/unit.h"

static void test_percentiles_are_close(void **state)
{
	struct histogram *histogram = xnew(struct histogram);

	for (uint64_t n = 1; n <= 100000; n++)
		histogram_add(histogram, value_number(VALUE_DURATION, n));
	for (int percent = 1; percent <= 100; percent++)
		assert_in_range((uint64_t)histogram_percentile(histogram, percent),
				percent * 1000 - percent * 1000 / HISTOGRAM_STEPS, percent * 1000);
	histogram_free(histogram);
	free(histogram);
}

static void test_the_extremes(void **state)
{
	struct histogram *histogram = xnew(struct histogram);
	struct histogram_bar bars[HISTOGRAM_MAX_BARS];
	struct buffer text = { 0 };

	assert_false(histogram_add(histogram, (struct value){ VALUE_UNREADABLE }));
	assert_int_equal(histogram_bars(histogram, bars), 0);
	histogram_add(histogram, value_number(VALUE_SIGNED, (uint64_t)INT64_MIN));
	histogram_add(histogram, value_number(VALUE_SIGNED, (uint64_t)-2));
	histogram_add(histogram, value_number(VALUE_SIGNED, 0));
	histogram_add(histogram, value_number(VALUE_UNSIGNED, UINT64_MAX));
	assert_int_equal(histogram_bars(histogram, bars), HISTOGRAM_MAX_BARS);
	assert_true(bars[0].negative);
	assert_int_equal(bars[0].count, 2);
	assert_int_equal(bars[1].count, 1);
	assert_int_equal(bars[HISTOGRAM_MAX_BARS - 1].high, UINT64_MAX);
	histogram_format_summary(&text, histogram, false);
	assert_contains(buffer_text(&text), "count 4  min -9223372036854775808  p50 -2  ");
	assert_contains(buffer_text(&text), "max 18446744073709551615");
	buffer_free(&text);
	histogram_free(histogram);
	free(histogram);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_percentiles_are_close),
		cmocka_unit_test(test_the_extremes),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
