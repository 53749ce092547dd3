#include <errno.h>
#include <stdio.h>
#include <ttop/aggregate/groups.h>
#include <ttop/aggregate/tree.h>
#include <ttop/event/filter.h>

#include "tests/support/scene.h"
#include "tests/support/unit.h"

/* The caller frees the copy. */
static struct event *make_event(struct scene *scene, const struct scene_call *call)
{
	struct history history = { 0 };

	scene_add(scene, call);
	scene_publish(scene);
	history_refresh(&history, engine_store(scene->engine), SOURCE_SYSCALLS);

	struct event *copy = event_copy(history_at(&history, history.end - 1));

	history_release(&history);
	return copy;
}

static void a_fields_test_matches_its_event(void **state)
{
	struct name_list names = { 0 };
	struct scene scene;
	struct error err;
	size_t column, tested = 0;

	scene_open(&scene, 0);

	struct event *event = make_event(
		&scene,
		&(struct scene_call){
			"my app", "openat", "/a \"b\"", 7, ENOENT, 1500, { "open", "main" } });

	filter_list_common_fields(&names);
	vector_for_each(name, &names) {
		struct buffer text = { 0 };

		field_format_test(&text, *name, event);
		if (text.length) {
			struct filter *filter = filter_parse(buffer_text(&text), &column, &err);

			assert_true(filter && filter_matches(filter, event));
			filter_free(filter);
			tested++;
		}
		buffer_free(&text);
	}
	/* It has no cgroup, container or pod. */
	assert_int_equal(tested, names.count - 3);
	name_list_free(&names);
	event_free(event);
	engine_free(scene.engine);
}

static void the_heaviest_group_outlasts_a_flood_of_others(void **state)
{
	struct groups groups;
	struct amount all;

	groups_init(&groups, &(struct groups_options){ .sum = "ret", .limit = 64 });
	groups_add_amount(&groups, 0, &(struct amount){ 1, .sum = 1000 });
	for (uint64_t key = 1; key <= 5000; key++)
		groups_add_amount(&groups, key, &(struct amount){ 2, .sum = 1 });
	groups_sort(&groups);
	assert_true(groups.all.count <= 64 && groups.all.items[0]->key == 0);
	assert_int_equal(groups.all.count + groups.dropped, 5001);
	all = groups.of_dropped;
	vector_for_each(group, &groups.all)
		amount_add(&all, &(*group)->amount);
	assert_true(all.count == 10001 && all.sum == 6000);
	groups_clear(&groups);
}

static void a_full_tree_keeps_its_total(void **state)
{
	const uint64_t paths = TREE_MAX_NODES / 2 + 10;
	struct scene scene;
	struct tree tree;
	char comm[COMM_SIZE];

	scene_open(&scene, MIB);
	tree_init(&tree, "duration", false);
	for (uint64_t i = 0; i < paths; i++) {
		snprintf(comm, sizeof(comm), "p%u", (unsigned int)i);

		struct event *event =
			make_event(&scene, &(struct scene_call){ comm, "stat", .duration_ns = 3 });

		tree_add(&tree, event);
		event_free(event);
	}
	tree_settle(&tree);
	assert_int_equal(tree.nodes.count, TREE_MAX_NODES + 1);
	assert_int_equal(tree.overflow->total.count, 10);
	assert_true(tree.root.total.count == paths && tree.root.total.sum == 3 * paths);
	tree_free(&tree);
	engine_free(scene.engine);
}

static void add_time(struct groups *groups, struct scene *scene, uint64_t end_ms,
		     uint64_t duration_ms, uint16_t flags)
{
	scene->time_ns = SCENE_START_NS + (end_ms - 1) * NS_PER_MS;

	struct event *event =
		make_event(scene, &(struct scene_call){ "app", "read", .tid = 7,
							.duration_ns = duration_ms * NS_PER_MS,
							.flags = flags });

	groups_add(groups, event);
	event_free(event);
}

static void interim_time_counts_once(void **state)
{
	const uint16_t interim = EVENT_QUIET | EVENT_INTERIM;
	struct groups groups, copy;
	struct scene scene;

	scene_open(&scene, 0);
	groups_init(&groups,
		    &(struct groups_options){ .sum = "duration_ns", .counts_interim = true });
	add_time(&groups, &scene, 500, 400, interim);
	add_time(&groups, &scene, 1000, 900, interim);
	assert_true(groups.weight.total.sum == 900 * NS_PER_MS);
	/* A paused view goes on in a copy. */
	groups_copy(&copy, &groups);
	add_time(&copy, &scene, 1200, 1100, 0);
	assert_true(copy.weight.total.sum == 1100 * NS_PER_MS && copy.weight.total.count == 1);
	/* A look that was taken before the end, and came after it. */
	add_time(&copy, &scene, 1200, 1090, interim);
	add_time(&copy, &scene, 1500, 200, 0);
	assert_true(copy.weight.total.sum == 1300 * NS_PER_MS && copy.weight.total.count == 2);
	groups_clear(&groups);
	groups_clear(&copy);
	engine_free(scene.engine);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_fields_test_matches_its_event),
		cmocka_unit_test(the_heaviest_group_outlasts_a_flood_of_others),
		cmocka_unit_test(interim_time_counts_once),
		cmocka_unit_test(a_full_tree_keeps_its_total),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
