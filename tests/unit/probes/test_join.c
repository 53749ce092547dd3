/* Queries as text, the recipes' forms, and the table of starts. */
#include "tests/support/unit.h"

#include <ttop/sources/probe_query.h>
#include <ttop/sources/probe_recipes.h>

#include "src/sources/probes/join/starts.h"
#include "ui/panes/probes/form.h"

static void libtracefs_gets_one_key_and_no_stack(void **state)
{
	struct probe_query query;
	struct buffer plain = { 0 };

	assert_true(probe_query_parse(&query,
				      "select a.StackTrace,a.n size,b.t-issue.t as ns from "
				      "block.issue a join done as b on b.dev==a.dev and "
				      "a.sector = sector && x=y where a.n > 1 && b.e == 0"));
	assert_int_equal(query.keys.count, 3);
	assert_int_equal(query.keys.items[0].operands[0].side, QUERY_END);
	assert_int_equal(query.keys.items[1].operands[1].side, QUERY_SIDES);
	assert_int_equal(query.columns.items[2].right.side, QUERY_START);
	probe_query_format_plain(&plain, &query);
	assert_string_equal(
		buffer_text(&plain),
		"SELECT a.n AS size, (b.t - issue.t) AS ns FROM block.issue AS a JOIN done "
		"AS b ON b.dev = a.dev WHERE a.n > 1 && b.e == 0");
	buffer_free(&plain);
	probe_query_free(&query);
}

static void what_is_cut_short_is_not_understood(void **state)
{
	static const char whole[] = "SELECT (a.x - b.y) AS z FROM s AS a JOIN e AS b ON a.k = b.k";
	struct probe_query query;

	for (size_t length = 0; length < sizeof(whole); length++) {
		char *text = xstrndup(whole, length);
		bool ends_in_a_name = length == strlen(whole) || length == strlen(whole) - 2;

		assert_int_equal(probe_query_parse(&query, text), ends_in_a_name);
		probe_query_free(&query);
		free(text);
	}
}

static void each_recipe_fills_a_form_that_gives_it_back(void **state)
{
	for (const struct probe_recipe *recipe = probe_recipes; recipe->name; recipe++) {
		const char *texts[INPUT_COUNT];
		struct buffer composed = { 0 };
		struct form form = { 0 };

		form_fill(&form, recipe->definition);
		assert_int_not_equal(form.kind, FORM_TEXT);
		for (enum input input = 0; input < INPUT_COUNT; input++)
			texts[input] = line_edit_text(&form.inputs[input]);
		assert_true(form_compose(&composed, form.kind, texts, true));
		assert_string_equal(buffer_text(&composed), recipe->definition);
		buffer_free(&composed);
		form_free(&form);
	}
}

static void ended_starts_make_room_and_the_oldest_is_dropped(void **state)
{
	struct starts starts = { 0 };

	for (uint64_t key = 0; key < 3 * (uint64_t)MAX_STARTS; key++) {
		starts_add(&starts, key, NULL, NULL, NULL, 0);
		if (key % 3)
			starts_remove(&starts, starts_find(&starts, key));
	}
	assert_int_equal(starts.dropped, 1);
	assert_null(starts_find(&starts, 0));
	starts_add(&starts, 3, NULL, NULL, NULL, 0);
	starts_add(&starts, 1, NULL, NULL, NULL, 0);
	starts_add(&starts, 2, NULL, NULL, NULL, 0);
	assert_non_null(starts_find(&starts, 3));
	assert_null(starts_find(&starts, 6));
	starts_free(&starts);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(libtracefs_gets_one_key_and_no_stack),
		cmocka_unit_test(what_is_cut_short_is_not_understood),
		cmocka_unit_test(each_recipe_fills_a_form_that_gives_it_back),
		cmocka_unit_test(ended_starts_make_room_and_the_oldest_is_dropped),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
