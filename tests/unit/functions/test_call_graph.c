/* Interrupts at chosen places, which a real kernel does not give on demand. */
#include "tests/support/unit.h"

#include "src/sources/functions/call_graph.h"
#include "src/sources/functions/returns.h"

#include <errno.h>
#include <ttop/base/buffer.h>
#include <ttop/sources/functions.h>

static struct graph_step step(char name, int32_t depth, enum ftrace_context context)
{
	static uint64_t now;

	return (struct graph_step){ (uint64_t)name, ++now, depth, context };
}

static struct call_graph *begin(int32_t depth, enum ftrace_context context)
{
	struct graph_step entry = step('R', depth, context);

	return call_graph_begin(&entry, (struct graph_limits){ 0 }, NULL);
}

static bool enter(struct call_graph *graph, char name, int32_t depth, enum ftrace_context context)
{
	struct graph_step entry = step(name, depth, context);

	return call_graph_enter(graph, &entry);
}

static void leave(struct call_graph *graph, char name, int32_t depth, enum ftrace_context context)
{
	struct graph_step last = step(name, depth, context);

	call_graph_return(graph, &last);
}

/* As the kernel records a timer: irq_enter_rcu, the handler, and irq_exit_rcu with a softirq. */
static void interrupt(struct call_graph *graph, int32_t depth)
{
	enter(graph, 'e', depth, FTRACE_IN_TASK);
	leave(graph, 'e', depth, FTRACE_IN_HARDIRQ);
	assert_false(enter(graph, 'h', depth, FTRACE_IN_HARDIRQ));
	leave(graph, 'h', depth, FTRACE_IN_HARDIRQ);
	assert_false(enter(graph, 'x', depth, FTRACE_IN_HARDIRQ));
	assert_false(enter(graph, 's', depth + 1, FTRACE_IN_TASK));
	assert_false(enter(graph, 't', depth + 2, FTRACE_IN_SOFTIRQ));
	leave(graph, 't', depth + 2, FTRACE_IN_SOFTIRQ);
	leave(graph, 's', depth + 1, FTRACE_IN_TASK);
	leave(graph, 'x', depth, FTRACE_IN_TASK);
}

/* @expected has the name, depth and duration of each call. */
static void finish(struct call_graph *graph, const char *expected)
{
	struct buffer text = { 0 };

	assert_int_equal(graph->open.count, 0);
	vector_for_each(call, &graph->calls)
		buffer_printf(&text, "%c%u:%u ", (char)call->address, call->depth,
			      (unsigned int)call->duration_ns);
	assert_string_equal(buffer_text(&text), expected);
	buffer_free(&text);
	assert_null(call_graph_end(graph));
}

static void no_part_of_an_interrupt_is_a_callee(void **state)
{
	struct call_graph *graph = begin(0, FTRACE_IN_TASK);

	interrupt(graph, 1);
	enter(graph, 'a', 1, FTRACE_IN_TASK);
	interrupt(graph, 2);
	enter(graph, 'b', 2, FTRACE_IN_TASK);
	leave(graph, 'b', 2, FTRACE_IN_TASK);
	leave(graph, 'a', 1, FTRACE_IN_TASK);
	leave(graph, 'R', 0, FTRACE_IN_TASK);
	finish(graph, "R0:25 a1:13 b2:1 ");
}

static void a_softirq_that_is_called_is_a_callee(void **state)
{
	struct call_graph *graph = begin(3, FTRACE_IN_TASK);

	enter(graph, 't', 4, FTRACE_IN_SOFTIRQ);
	leave(graph, 't', 4, FTRACE_IN_SOFTIRQ);
	leave(graph, 'R', 3, FTRACE_IN_TASK);
	finish(graph, "R0:3 t1:1 ");
}

static void an_interrupt_handler_has_callees_but_no_nmi(void **state)
{
	struct call_graph *graph = begin(0, FTRACE_IN_HARDIRQ);

	enter(graph, 'a', 1, FTRACE_IN_HARDIRQ);
	assert_false(enter(graph, 'n', 2, FTRACE_IN_NMI));
	leave(graph, 'n', 2, FTRACE_IN_NMI);
	leave(graph, 'a', 1, FTRACE_IN_HARDIRQ);
	leave(graph, 'R', 0, FTRACE_IN_HARDIRQ);
	finish(graph, "R0:5 a1:3 ");
}

static void an_interrupts_first_function_can_be_graphed(void **state)
{
	struct call_graph *graph = begin(0, FTRACE_IN_TASK);

	leave(graph, 'R', 0, FTRACE_IN_HARDIRQ);
	finish(graph, "R0:1 ");
}

static void only_callees_count_as_omitted(void **state)
{
	struct call_graph *graph = begin(0, FTRACE_IN_TASK);

	for (int i = 0; i < FUNCTIONS_MAX_CALLS + 5; i++) {
		enter(graph, 'a', 1, FTRACE_IN_TASK);
		interrupt(graph, 2);
		leave(graph, 'a', 1, FTRACE_IN_TASK);
	}
	assert_int_equal(graph->calls.count, 1 + FUNCTIONS_MAX_CALLS);
	assert_int_equal(graph->omitted, 5);
	call_graph_end(graph);
}

static void an_interrupt_at_the_depth_of_a_return_ends_no_call(void **state)
{
	struct call_graph *graph = begin(0, FTRACE_IN_TASK);

	enter(graph, 'a', 1, FTRACE_IN_TASK);
	interrupt(graph, 1);
	leave(graph, 'a', 1, FTRACE_IN_TASK);
	interrupt(graph, 0);
	leave(graph, 'R', 0, FTRACE_IN_TASK);
	finish(graph, "R0:23 a1:11 ");
}

static void limits_leave_out_deep_and_short_calls(void **state)
{
	struct call_graph *graph = begin(0, FTRACE_IN_TASK);

	graph->limits = (struct graph_limits){ .levels = 2, .least_ns = 3 };
	for (int i = 0; i < FUNCTIONS_MAX_CALLS + 5; i++) {
		enter(graph, 's', 1, FTRACE_IN_TASK);
		leave(graph, 's', 1, FTRACE_IN_TASK);
	}
	enter(graph, 'a', 1, FTRACE_IN_TASK);
	enter(graph, 'b', 2, FTRACE_IN_TASK);
	enter(graph, 'c', 3, FTRACE_IN_TASK);
	leave(graph, 'c', 3, FTRACE_IN_TASK);
	leave(graph, 'b', 2, FTRACE_IN_TASK);
	leave(graph, 'a', 1, FTRACE_IN_TASK);
	leave(graph, 'R', 0, FTRACE_IN_TASK);
	assert_int_equal(graph->omitted, 0);
	finish(graph, "R0:16401 a1:5 ");
}

/* The upper half of the register is left as garbage where the type does not reach it. */
static void returned_values_follow_the_kernels_types(void **state)
{
	static const struct {
		const char *function;
		uint64_t bits;
		const char *text;
	} cases[] = {
		{ "vfs_read", 4096, "4096" },
		{ "vfs_read", (uint64_t)-EISDIR, "-EISDIR" },
		{ "rw_verify_area", 0x12345678fffffff3, "-EACCES" },
		{ "capable", 0xffffff00, "false" },
		{ "filp_open", (uint64_t)-ENOENT, "-ENOENT" },
		{ "fget", 0, "NULL" },
		{ "fget", 0xffff888001234500, "0xffff888001234500" },
		{ "kfree", 7, "" },
		{ "no_such_function", 7, "" },
	};
	struct error err;
	struct kernel_types *types = kernel_types_load(&err);

	if (!types)
		skip();
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct buffer text = { 0 };

		format_returned(&text, types, cases[i].function, cases[i].bits);
		assert_string_equal(buffer_text(&text), cases[i].text);
		buffer_free(&text);
	}
	kernel_types_free(types);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(no_part_of_an_interrupt_is_a_callee),
		cmocka_unit_test(a_softirq_that_is_called_is_a_callee),
		cmocka_unit_test(an_interrupt_handler_has_callees_but_no_nmi),
		cmocka_unit_test(an_interrupts_first_function_can_be_graphed),
		cmocka_unit_test(only_callees_count_as_omitted),
		cmocka_unit_test(an_interrupt_at_the_depth_of_a_return_ends_no_call),
		cmocka_unit_test(limits_leave_out_deep_and_short_calls),
		cmocka_unit_test(returned_values_follow_the_kernels_types),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
