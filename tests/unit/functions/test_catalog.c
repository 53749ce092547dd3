#include "tests/support/unit.h"

#include "src/sources/functions/private.h"

static struct function_catalog *sample(void)
{
	return function_catalog_parse(xstrdup("vfs_write\nvfs_read\nvfs_readv\nvfs_read\n"
					      "__ftrace_invalid_address___64\n"
					      "ext4_read_folio [ext4]\nxfs_read [xfs]\n"));
}

static void counts_each_function_once(void **state)
{
	struct function_catalog *catalog = sample();

	assert_int_equal(function_catalog_count(catalog, "*"), 5);
	assert_int_equal(function_catalog_count(catalog, "vfs_read"), 1);
	assert_int_equal(function_catalog_count(catalog, "[vx]fs_read*"), 3);
	assert_int_equal(function_catalog_count(catalog, "*read*:mod:ext4"), 1);
	assert_int_equal(function_catalog_count(catalog, ":mod:*"), 2);
	function_catalog_free(catalog);
}

static void refuses_what_the_kernel_would_read_otherwise(void **state)
{
	static const char *const patterns[] = {
		"", "vfs_read *", "vfs_read\n*", "*:traceoff", "!vfs_read", "12", "*:mod:ext4:dump",
	};
	struct function_catalog *catalog = sample();
	struct error err;

	for (size_t i = 0; i < ARRAY_SIZE(patterns); i++) {
		assert_int_equal(function_catalog_check(catalog, patterns[i], &err), -1);
		assert_contains(err.text, "is not a function or a glob");
	}
	assert_int_equal(function_catalog_check(catalog, "vfs_wirte*", &err), -1);
	assert_contains(err.text, "Near matches: vfs_write");
	function_catalog_free(catalog);
}

static void a_filter_must_hold_chosen_functions_and_no_other(void **state)
{
	static const char *const unsound[] = {
		"",
		"#### all functions enabled ####\n",
		"#### all functions enabled ####\nvfs_read:stacktrace:unlimited\n",
		"vfs_read\nvfs_write:stacktrace:unlimited\n",
		"vfs_read\nvfs_readv\n",
	};
	struct function_choice choice = { 0 };
	struct error err;

	name_list_add(&choice.patterns[FUNCTIONS_TRACED], "vfs_read*");
	name_list_add(&choice.patterns[FUNCTIONS_SKIPPED], "*v");
	assert_int_equal(function_filter_verify("vfs_read\nvfs_read:stacktrace:unlimited\n",
						&choice, FUNCTIONS_TRACED, &err),
			 0);
	for (size_t i = 0; i < ARRAY_SIZE(unsound); i++)
		assert_int_equal(
			function_filter_verify(unsound[i], &choice, FUNCTIONS_TRACED, &err), -1);
	function_choice_free(&choice);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(counts_each_function_once),
		cmocka_unit_test(refuses_what_the_kernel_would_read_otherwise),
		cmocka_unit_test(a_filter_must_hold_chosen_functions_and_no_other),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
