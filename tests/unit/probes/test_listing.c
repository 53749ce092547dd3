#include "src/sources/probes/define/listing.h"
#include "tests/support/unit.h"

static void test_each_event_once_with_its_kind_and_counts(void **state)
{
	static const enum probe_kind kinds[] = { PROBE_KPROBE, PROBE_URETPROBE, PROBE_KRETPROBE,
						 PROBE_UPROBE, PROBE_EPROBE,	PROBE_SYNTHETIC,
						 PROBE_FPROBE, PROBE_TPROBE };
	struct listing listing = { 0 };

	listing_parse(&listing,
		      "p:a/x vfs_read n=+0(%di):b1@2/8\n"
		      "r:a/y /bin/sh:0x0000000000000010\n"
		      "r10:b/x vfs_read\n"
		      "p:a/x vfs_write n=+0(%di):b1@2/8\n"
		      "p:b/y /my bin:0x0000000000000010\n"
		      "e:a/e sched.sched_switch\n"
		      "s:synthetic/s\tu64 ns\n"
		      "f:a/f vfs_read%return\n"
		      "t:a/t sched_switch\n",
		      "  x      1     0\n  x     20     3\n  x    300     0\n",
		      "  /bin/sh y      7\n  /my bin y      8\n");
	assert_int_equal(listing.count, ARRAY_SIZE(kinds));
	for (size_t i = 0; i < listing.count; i++) {
		assert_int_equal(listing.items[i].kind, kinds[i]);
		assert_int_equal(listing.items[i].counted, i < 4);
	}
	assert_int_equal(listing_find(&listing, "a", "x")->lines.count, 2);
	assert_int_equal(listing_find(&listing, "a", "x")->hits, 301);
	assert_int_equal(listing_find(&listing, "b", "x")->hits, 20);
	assert_int_equal(listing_find(&listing, "b", "x")->misses, 3);
	assert_int_equal(listing_find(&listing, "b", "y")->hits, 8);
	listing_free(&listing);
}

static void test_patterns(void **state)
{
	struct listed_event event = { .group = (char *)"probe", .name = (char *)"vfs_read" };

	assert_true(listed_event_matches(&event, "vfs_*"));
	assert_true(listed_event_matches(&event, "probe/"));
	assert_true(listed_event_matches(&event, "pro*:*read"));
	assert_false(listed_event_matches(&event, "probe"));
	assert_false(listed_event_matches(&event, "other/*"));
}

static void test_lines_for_the_older_synthetic_file(void **state)
{
	char *made = events_file_line("synthetic_events", "s:synthetic/lat u64 ns");
	char *removed = events_file_line("synthetic_events", "-:synthetic/lat");

	assert_string_equal(made, "lat u64 ns");
	assert_string_equal(removed, "!lat");
	free(made);
	free(removed);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_each_event_once_with_its_kind_and_counts),
		cmocka_unit_test(test_patterns),
		cmocka_unit_test(test_lines_for_the_older_synthetic_file),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
