/* What the source does only for a screen, on both engines: routine failures, searches, exits. */
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <ttop/base/units.h>
#include <ttop/engine/engine.h>
#include <ttop/engine/for_sources.h>
#include <ttop/sources/syscalls.h>
#include <unistd.h>

#include "tests/support/unit.h"

#define PATIENCE_NS (60 * NS_PER_S)

struct run {
	struct syscalls_config config;
	struct engine *engine;
	struct source *source;
	struct history history;
	pid_t child;
	int orders, answers;
};

static void obey(int orders, int answers)
{
	int empty[2];
	char order;

	if (pipe2(empty, O_NONBLOCK))
		_exit(1);
	while (read(orders, &order, 1) == 1 && order != 'x') {
		if (order == 'r' && (read(empty[0], &order, 1) >= 0 || isatty(empty[0])))
			_exit(1);
		if (order == 's' && (!access("/absent/null", F_OK) || access("/dev/zero", F_OK) ||
				     access("/dev/null", F_OK) || access("/dev/null", F_OK)))
			_exit(1);
		if (write(answers, &order, 1) != 1)
			_exit(1);
	}
	_exit(7);
}

static void start(struct run *run, enum syscalls_engine kind)
{
	struct engine_options options = { .classes = { &syscalls_source_class },
					  .configs = { &run->config },
					  .interactive = true };
	struct target target = { 0 };
	int orders[2], answers[2];
	struct error err;

#ifndef HAVE_BPF
	if (kind == SYSCALLS_ENGINE_BPF)
		skip();
#endif
	if (geteuid())
		skip();
	assert_int_equal(pipe(orders) | pipe(answers), 0);
	*run = (struct run){ { .failing_only = true, .engine = kind }, .child = fork() };
	if (!run->child) {
		close(orders[1]);
		obey(orders[0], answers[1]);
	}
	close(orders[0]);
	close(answers[1]);
	run->orders = orders[1];
	run->answers = answers[0];
	id_list_add(&target.pids, run->child);
	run->engine = engine_alloc(&options, &err);
	if (!run->engine || engine_start(run->engine, &target, 1 << SOURCE_SYSCALLS, &err))
		fail_msg("%s", err.text);
	target_free(&target);
	run->source = engine_source(run->engine, SOURCE_SYSCALLS);
}

static void note_done(void *done)
{
	assert_int_equal(write(*(int *)done, "", 1), 1);
}

/* Lets the switches take effect first, and brings the history up to date afterwards. */
static void order(struct run *run, char what)
{
	int done[2];
	char byte;

	assert_int_equal(pipe(done), 0);
	engine_post(run->engine, note_done, &done[1]);
	assert_int_equal(read(done[0], &byte, 1), 1);
	close(done[0]);
	close(done[1]);
	assert_int_equal(write(run->orders, &what, 1), 1);
	if (what == 'x')
		assert_int_equal(waitpid(run->child, NULL, 0), run->child);
	else
		assert_int_equal(read(run->answers, &byte, 1), 1);
	capture_flush(run->engine);
	history_refresh(&run->history, engine_store(run->engine), SOURCE_SYSCALLS);
}

static size_t count(const struct run *run, const char *field, const char *text, uint16_t flags)
{
	size_t found = 0;

	for (uint64_t number = run->history.first; number < run->history.end; number++) {
		const struct event *event = history_at(&run->history, number);
		const char *value = value_text(event_field(event, field));

		found += value && !strcmp(value, text) && event->flags % EVENT_SOURCE_FLAG == flags;
	}
	return found;
}

/* A failure, and all that follows it, is held back until its cause is known. */
static void await_failures(struct run *run, const char *field, const char *text, size_t wanted)
{
	uint64_t deadline_ns = monotonic_ns() + PATIENCE_NS, changes = 0;

	while (count(run, field, text, EVENT_FAILED) < wanted && monotonic_ns() < deadline_ns) {
		changes = engine_wait_for_change(run->engine, changes, deadline_ns);
		history_refresh(&run->history, engine_store(run->engine), SOURCE_SYSCALLS);
	}
	assert_int_equal(count(run, field, text, EVENT_FAILED), wanted);
}

static void finish(struct run *run)
{
	order(run, 'x');
	await_failures(run, "subject", "exited with 7", 1);
	close(run->orders);
	close(run->answers);
	history_release(&run->history);
	engine_free(run->engine);
}

static void routine_failures_are_counted_until_asked_for(void **state)
{
	const uint16_t routine = EVENT_FAILED | EVENT_ROUTINE;
	struct id_list errnos = { 0 };
	struct run run;

	start(&run, *(enum syscalls_engine *)*state);
	order(&run, 'r');
	assert_int_equal(syscalls_routine_hidden(run.source), 2);
	assert_int_equal(run.history.end, 0);

	id_list_add(&errnos, ENOTTY);
	syscalls_send_routine(run.source, false, &errnos);
	vector_free(&errnos);
	order(&run, 'r');
	assert_int_equal(count(&run, "errno", "ENOTTY", routine), 1);
	assert_int_equal(count(&run, "errno", "EAGAIN", routine), 0);

	syscalls_send_routine(run.source, true, &errnos);
	order(&run, 'r');
	assert_int_equal(count(&run, "errno", "EAGAIN", routine), 1);
	assert_int_equal(syscalls_routine_hidden(run.source), 3);
	finish(&run);
}

static void successes_follow_the_switch(void **state)
{
	enum syscalls_engine kind = *(enum syscalls_engine *)*state;
	struct run run;

	start(&run, kind);
	order(&run, 's');
	await_failures(&run, "path", "/absent/null", 1);
	assert_int_equal(count(&run, "path", "/dev/null", EVENT_FOUND | EVENT_QUIET),
			 kind == SYSCALLS_ENGINE_BPF);
	assert_int_equal(run.history.end, 1 + (kind == SYSCALLS_ENGINE_BPF));

	syscalls_set_failing_only(run.source, false);
	order(&run, 's');
	await_failures(&run, "path", "/absent/null", 2);
	assert_int_equal(count(&run, "path", "/dev/null", EVENT_FOUND), 2);

	syscalls_set_failing_only(run.source, true);
	order(&run, 's');
	await_failures(&run, "path", "/absent/null", 3);
	assert_int_equal(count(&run, "path", "/dev/null", EVENT_FOUND), 2);
	finish(&run);
}

int main(void)
{
	enum syscalls_engine bpf = SYSCALLS_ENGINE_BPF, perf = SYSCALLS_ENGINE_PERF;
	const struct CMUnitTest tests[] = {
		cmocka_unit_test_prestate(routine_failures_are_counted_until_asked_for, &bpf),
		cmocka_unit_test_prestate(routine_failures_are_counted_until_asked_for, &perf),
		cmocka_unit_test_prestate(successes_follow_the_switch, &bpf),
		cmocka_unit_test_prestate(successes_follow_the_switch, &perf),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
