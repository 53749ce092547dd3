/* Calls that a real kernel does not make on demand: chance values, gaps and missed returns. */
#include "tests/support/unit.h"

#include "src/sources/why/call.h"

#include <errno.h>

struct scene {
	struct call call;
	struct kernel_function sys, parse, format, helper, log, unwatched;
	struct buffer names;
};

static int set_up(void **state)
{
	struct scene *scene = *state = xnew(struct scene);

	*scene = (struct scene){
		.call.start_ns = 10,
		.sys = { "sys", .result = RESULT_64_BITS, .watched_ns = 1 },
		.parse = { "parse", .result = RESULT_32_BITS, .watched_ns = 1 },
		.format = { "format", .result = RESULT_32_BITS, .watched_ns = 1 },
		.helper = { "helper", .result = RESULT_64_BITS, .watched_ns = 1 },
		.log = { "log", .result = RESULT_NO_ERRNO },
		.unwatched = { "unwatched", .result = RESULT_32_BITS },
	};
	return 0;
}

static int tear_down(void **state)
{
	struct scene *scene = *state;

	vector_free(&scene->call.steps);
	vector_free(&scene->call.edges);
	buffer_free(&scene->names);
	free(scene);
	return 0;
}

static void enter(struct scene *scene, struct kernel_function *function,
		  struct kernel_function *caller)
{
	vector_push(&scene->call.steps, (struct call_step){ function, caller });
	if (function->watched_ns)
		vector_push(&scene->call.edges, (struct call_edge){ function });
}

static void leave(struct scene *scene, struct kernel_function *function,
		  const struct kernel_function *caller, int64_t value)
{
	vector_push(&scene->call.edges,
		    (struct call_edge){ function, true, value, (uintptr_t)caller, caller });
}

static void begin(struct scene *scene)
{
	enter(scene, &scene->sys, NULL);
	enter(scene, &scene->parse, &scene->sys);
}

static const char *finish(struct scene *scene)
{
	leave(scene, &scene->parse, &scene->sys, (uint32_t)-EINVAL);
	leave(scene, &scene->sys, NULL, -EINVAL);
	if (!call_find_origin(&scene->call, EINVAL, &scene->names))
		return "unknown";
	for (size_t i = 0; i + 1 < scene->names.length; i++)
		scene->names.data[i] = scene->names.data[i] ? scene->names.data[i] : ' ';
	return scene->names.data;
}

static void the_same_value_below_a_void_function_is_chance(void **state)
{
	struct scene *scene = *state;

	begin(scene);
	enter(scene, &scene->log, &scene->parse);
	enter(scene, &scene->format, &scene->log);
	leave(scene, &scene->format, &scene->log, -EINVAL);
	assert_string_equal(finish(scene), "parse sys");
}

static void a_long_result_must_match_in_all_bits(void **state)
{
	struct scene *scene = *state;

	begin(scene);
	enter(scene, &scene->helper, &scene->parse);
	leave(scene, &scene->helper, &scene->parse, (uint32_t)-EINVAL);
	assert_string_equal(finish(scene), "parse sys");
}

static void a_tail_call_is_no_gap(void **state)
{
	struct scene *scene = *state;

	begin(scene);
	enter(scene, &scene->helper, &scene->sys);
	leave(scene, &scene->helper, &scene->sys, -EINVAL);
	assert_string_equal(finish(scene), "helper parse sys");
}

static void an_unwatched_link_is_a_gap(void **state)
{
	struct scene *scene = *state;

	begin(scene);
	enter(scene, &scene->unwatched, &scene->parse);
	enter(scene, &scene->helper, &scene->unwatched);
	leave(scene, &scene->helper, &scene->unwatched, -EINVAL);
	assert_string_equal(finish(scene), "helper ... parse sys");
}

static void a_missed_return_is_a_gap(void **state)
{
	struct scene *scene = *state;

	begin(scene);
	enter(scene, &scene->helper, &scene->parse);
	assert_string_equal(finish(scene), "... parse sys");
}

static void there_is_no_answer_above_an_unwatched_callee(void **state)
{
	struct scene *scene = *state;

	begin(scene);
	enter(scene, &scene->unwatched, &scene->parse);
	assert_string_equal(finish(scene), "unknown");
}

int main(void)
{
#define SCENE_TEST(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)
	const struct CMUnitTest tests[] = {
		SCENE_TEST(the_same_value_below_a_void_function_is_chance),
		SCENE_TEST(a_long_result_must_match_in_all_bits),
		SCENE_TEST(a_tail_call_is_no_gap),
		SCENE_TEST(an_unwatched_link_is_a_gap),
		SCENE_TEST(a_missed_return_is_a_gap),
		SCENE_TEST(there_is_no_answer_above_an_unwatched_callee),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
