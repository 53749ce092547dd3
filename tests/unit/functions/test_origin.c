/* Calls that a real kernel does not make on demand: chance values, gaps and missed returns. */
#include "tests/support/unit.h"

#include "src/sources/why/call.h"

#include <errno.h>
#include <ttop/base/buffer.h>

static struct kernel_function sys = { "sys", .result = RESULT_64_BITS };
static struct kernel_function parse = { "parse", .result = RESULT_32_BITS };
static struct kernel_function check = { "check", .result = RESULT_32_BITS };
static struct kernel_function helper = { "helper", .result = RESULT_64_BITS };
static struct kernel_function say = { "say", .result = RESULT_NO_ERRNO };
static struct kernel_function audit = { "audit", .result = RESULT_32_BITS, .takes_errno = true };
static struct kernel_function untyped = { "untyped", .result = RESULT_UNTYPED };
static struct kernel_function hook = { "hook", .traits = CODE_TRAMPOLINE };

static struct call call;
static struct buffer names;

static void enter(struct kernel_function *function)
{
	assert_true(call_enter(&call, function, false));
}

static void give(const struct kernel_function *caller, int64_t value)
{
	assert_true(call_return(&call, &(struct call_return){ (uint64_t)value, 1, caller }));
}

static void leave(struct kernel_function *function, const struct kernel_function *caller,
		  int64_t value)
{
	assert_true(call_leave(&call, function));
	give(caller, value);
}

static void run(struct kernel_function *function, const struct kernel_function *caller,
		int64_t value)
{
	enter(function);
	leave(function, caller, value);
}

static int begin(void **state)
{
	call.sees_values = true;
	enter(&sys);
	enter(&parse);
	return 0;
}

static int tear_down(void **state)
{
	call_free(&call);
	buffer_free(&names);
	return 0;
}

static const char *finish(void)
{
	struct origin origin = { 0 };

	leave(&parse, &sys, (uint32_t)-EINVAL);
	assert_false(call_find_origin(&call, EINVAL, &origin));
	leave(&sys, NULL, -EINVAL);
	assert_false(call_find_origin(&call, ENOENT, &origin));
	assert_true(call_find_origin(&call, EINVAL, &origin));
	vector_for_each(step, &origin)
		buffer_printf(&names, "%s%s", names.length ? " " : "",
			      step->function ? step->function->name : "...");
	vector_free(&origin);
	return buffer_text(&names);
}

static void the_same_value_in_or_below_a_void_function_is_chance(void **state)
{
	enter(&say);
	run(&check, &say, -EINVAL);
	leave(&say, &parse, -EINVAL);
	run(&check, &say, -EINVAL);
	assert_string_equal(finish(), "parse sys");
}

static void a_long_result_must_match_in_all_bits(void **state)
{
	run(&helper, &parse, (uint32_t)-EINVAL);
	assert_string_equal(finish(), "parse sys");
}

static void a_failure_that_was_handled_or_renamed_is_no_origin(void **state)
{
	enter(&helper);
	run(&check, &helper, -EINVAL);
	leave(&helper, &parse, 0);
	enter(&helper);
	run(&check, &helper, -EINVAL);
	leave(&helper, &parse, -ENOENT);
	assert_string_equal(finish(), "parse sys");
}

static void a_retry_counts_and_a_tail_call_is_no_gap(void **state)
{
	run(&check, &parse, -EINVAL);
	run(&helper, &hook, -EINVAL);
	assert_string_equal(finish(), "helper parse sys");
}

static void an_errno_that_is_handed_back_keeps_its_origin(void **state)
{
	run(&check, &parse, -EINVAL);
	run(&audit, &parse, -EINVAL);
	run(&untyped, &parse, -EINVAL);
	assert_string_equal(finish(), "check parse sys");
}

static void an_untraced_link_is_a_gap(void **state)
{
	run(&helper, &check, -EINVAL);
	assert_string_equal(finish(), "helper ... parse sys");
}

static void a_missed_result_is_a_gap(void **state)
{
	enter(&helper);
	assert_true(call_leave(&call, &helper));
	assert_string_equal(finish(), "... parse sys");
}

static void an_interrupt_between_a_returns_two_records_takes_no_result(void **state)
{
	enter(&helper);
	assert_true(call_leave(&call, &helper));
	assert_true(call_enter(&call, &check, true));
	leave(&check, NULL, -EINVAL);
	give(&parse, -EINVAL);
	assert_string_equal(finish(), "helper parse sys");
}

static void a_return_of_another_function_ends_the_call(void **state)
{
	assert_false(call_leave(&call, &helper));
}

static void only_calls_that_ended_long_ago_are_forgotten(void **state)
{
	enum {
		OLD,
		RECENT,
		BLOCKED,
		COUNT
	};
	struct map calls = { 0 };

	for (int tid = 0; tid < COUNT; tid++) {
		struct call *each = xnew(struct call);

		each->latest_ns = tid == RECENT ? 3 : 1;
		assert_true(call_enter(each, &sys, false));
		assert_true(tid == BLOCKED || call_leave(each, &sys));
		map_put(&calls, tid, each);
	}
	calls_forget_ended(&calls, 2);
	assert_true(!map_get(&calls, OLD) && map_get(&calls, RECENT) && map_get(&calls, BLOCKED));
	map_free(&calls, call_destroy);
}

int main(void)
{
#define CALL_TEST(test) cmocka_unit_test_setup_teardown(test, begin, tear_down)
	const struct CMUnitTest tests[] = {
		CALL_TEST(the_same_value_in_or_below_a_void_function_is_chance),
		CALL_TEST(a_long_result_must_match_in_all_bits),
		CALL_TEST(a_failure_that_was_handled_or_renamed_is_no_origin),
		CALL_TEST(a_retry_counts_and_a_tail_call_is_no_gap),
		CALL_TEST(an_errno_that_is_handed_back_keeps_its_origin),
		CALL_TEST(an_untraced_link_is_a_gap),
		CALL_TEST(a_missed_result_is_a_gap),
		CALL_TEST(an_interrupt_between_a_returns_two_records_takes_no_result),
		CALL_TEST(a_return_of_another_function_ends_the_call),
		CALL_TEST(only_calls_that_ended_long_ago_are_forgotten),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
