#include "src/formats/exports/timeline.h"
#include "tests/support/seeded.h"
#include "tests/support/unit.h"

static void add(struct slices *slices, uint64_t start, uint64_t end, bool is_estimate)
{
	slices_add(slices, end * TICK_NS, (end - start) * TICK_NS, is_estimate, NULL);
}

static void expect(const struct slice *slice, uint64_t start, uint64_t end, uint32_t depth)
{
	assert_int_equal(slice->start, start);
	assert_int_equal(slice->end, end);
	assert_int_equal(slice->depth, depth);
}

static void samples_give_way_to_calls_and_waits(void **state)
{
	struct slices slices = { 0 };

	add(&slices, 10, 110, true);
	add(&slices, 120, 500, false);
	add(&slices, 100, 510, false);
	add(&slices, 450, 550, true);
	slices_arrange(&slices);
	expect(&slices.items[0], 100, 510, 0);
	expect(&slices.items[1], 100, 110, 1);
	expect(&slices.items[2], 120, 500, 1);
	expect(&slices.items[3], 510, 550, 0);
	vector_free(&slices);
}

static void of_two_that_cross_one_changes_little(void **state)
{
	struct slices slices = { 0 };

	add(&slices, 0, 101, false);
	add(&slices, 100, 200, false);
	add(&slices, 299, 390, false);
	add(&slices, 300, 400, false);
	slices_arrange(&slices);
	expect(&slices.items[0], 0, 101, 0);
	expect(&slices.items[1], 101, 200, 0);
	expect(&slices.items[2], 300, 400, 0);
	expect(&slices.items[3], 300, 390, 1);
	vector_free(&slices);
}

static void any_slices_end_up_apart_or_nested(void **state)
{
	uint64_t seed = 1;

	for (int round = 0; round < 500; round++) {
		struct slices slices = { 0 };

		for (int i = 0; i < 20; i++) {
			uint64_t start = seeded_below(&seed, 60);

			add(&slices, start, start + seeded_below(&seed, 20), i % 4 == 0);
		}
		slices_arrange(&slices);
		vector_for_each(slice, &slices) {
			uint32_t depth = 0;

			assert_true(slice->start < slice->end);
			for (const struct slice *earlier = slices.items; earlier < slice;
			     earlier++) {
				assert_true(earlier->end <= slice->start ||
					    earlier->end >= slice->end);
				depth += earlier->end >= slice->end;
			}
			assert_int_equal(slice->depth, depth);
		}
		vector_free(&slices);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(samples_give_way_to_calls_and_waits),
		cmocka_unit_test(of_two_that_cross_one_changes_little),
		cmocka_unit_test(any_slices_end_up_apart_or_nested),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
