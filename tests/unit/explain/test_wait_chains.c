#include <stdio.h>
#include <ttop/explain/wait_chains.h>

#include "tests/support/unit.h"

#define THREADS 100

struct graph {
	struct waiter threads[THREADS];
	struct waiters all;
};

/* A process of one thread that sleeps. */
static struct waiter *add(struct graph *graph, pid_t pid)
{
	struct waiter *waiter = &graph->threads[pid];

	*waiter = (struct waiter){ pid, pid, .wait.object = WAIT_TIMER };
	snprintf(waiter->comm, COMM_SIZE, "p%d", pid);
	waiters_add(&graph->all, waiter);
	waiters_complete(&graph->all, pid);
	return waiter;
}

static void await(struct waiter *waiter, pid_t holder)
{
	waiter->wait.object = WAIT_CHILD;
	waiter->wait.has_all_holders = true;
	vector_push(&waiter->wait.holders, holder);
}

static void release(struct graph *graph)
{
	for (size_t i = 0; i < THREADS; i++)
		wait_free(&graph->threads[i].wait);
	waiters_free(&graph->all);
}

static void assert_chain(const struct waiter *waiter, const char *expected)
{
	struct buffer text = { 0 };

	waiter_format_chain(&text, waiter);
	assert_string_equal(buffer_text(&text), expected);
	buffer_free(&text);
}

static void who_waits_behind_a_deadlock_is_no_member(void **state)
{
	struct graph graph = { 0 };

	await(add(&graph, 1), 2);
	await(add(&graph, 2), 3);
	await(add(&graph, 3), 2);
	waiters_link(&graph.all);
	assert_true(graph.threads[1].is_stuck);
	assert_false(waiter_is_deadlocked(&graph.threads[1]));
	assert_true(waiter_is_deadlocked(&graph.threads[2]));
	assert_chain(&graph.threads[1], "p2 (pid 2), which waits for its child p3 (pid 3), "
					"which waits for its child p2 (pid 2)");
	release(&graph);
}

static void a_holder_that_is_free_or_unseen_rules_a_deadlock_out(void **state)
{
	for (int is_seen = 0; is_seen <= 1; is_seen++) {
		struct graph graph = { 0 };

		await(add(&graph, 1), 2);
		await(add(&graph, 2), 1);
		await(&graph.threads[2], 3);
		if (is_seen)
			add(&graph, 3);
		waiters_link(&graph.all);
		assert_true(graph.threads[1].is_in_cycle);
		assert_false(waiter_is_deadlocked(&graph.threads[1]));
		release(&graph);
	}
}

static void a_long_chain_is_cut_and_is_no_deadlock(void **state)
{
	struct graph graph = { 0 };
	struct buffer text = { 0 };

	for (pid_t pid = 1; pid < THREADS - 1; pid++)
		await(add(&graph, pid), pid + 1);
	add(&graph, THREADS - 1);
	waiters_link(&graph.all);
	assert_false(graph.threads[1].is_stuck);
	waiter_format_chain(&text, &graph.threads[1]);
	assert_non_null(strstr(buffer_text(&text), "p8 (pid 8), and so on"));
	assert_chain(&graph.threads[THREADS - 2], "p99 (pid 99), which sleeps");
	buffer_free(&text);
	release(&graph);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(who_waits_behind_a_deadlock_is_no_member),
		cmocka_unit_test(a_holder_that_is_free_or_unseen_rules_a_deadlock_out),
		cmocka_unit_test(a_long_chain_is_cut_and_is_no_deadlock),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
