/* Findings under floods, which must neither grow their memory nor push out what matters. */
#include <errno.h>
#include <malloc.h>
#if !__GLIBC_PREREQ(2, 33)
#define mallinfo2 mallinfo
#endif
#include <stdio.h>
#include <ttop/explain/complaints.h>
#include <ttop/explain/findings.h>

#include "tests/support/scene.h"
#include "tests/support/unit.h"

#define FLOOD 100000

struct run {
	struct scene scene;
	struct cursor *cursor;
	struct findings *findings;
};

static int open_run(void **state)
{
	struct run *run = *state = xnew(struct run);

	scene_open(&run->scene, 0);
	store_forget_when_read(engine_store(run->scene.engine));
	run->cursor = cursor_alloc(engine_store(run->scene.engine));
	run->findings = findings_alloc();
	return 0;
}

static int close_run(void **state)
{
	struct run *run = *state;

	findings_free(run->findings);
	cursor_free(run->cursor);
	engine_free(run->scene.engine);
	free(run);
	return 0;
}

static void deliver(struct run *run)
{
	scene_publish(&run->scene);
	for (const struct event *event; (event = cursor_next(run->cursor));)
		findings_add(run->findings, event);
}

/* Each misses another file, in one process or in one of its own. */
static void flood(struct run *run, bool in_one_process)
{
	char path[32];

	for (int i = 0; i < FLOOD; i++) {
		snprintf(path, sizeof(path), "/cache/%d", i);
		scene_add(&run->scene,
			  &(struct scene_call){ "app", "openat", path, in_one_process ? 7 : 100 + i,
						ENOENT });
		if (i % 1000 == 999)
			deliver(run);
	}
}

static size_t bytes_freed_with_findings(struct run *run)
{
	size_t before = mallinfo2().uordblks;

	findings_free(run->findings);
	run->findings = NULL;
	return before - mallinfo2().uordblks;
}

static void outlast_flood(struct run *run, bool in_one_process)
{
	scene_add(&run->scene, &(struct scene_call){ "app", "write", "/data/log", 7, ENOSPC });
	flood(run, in_one_process);

	struct finding_list list = findings_rank(run->findings, 5);

	assert_true(list.count > 0);
	assert_int_equal(list.items[0].kind, FINDING_FAILURE);
	assert_contains(list.items[0].text, "app cannot write to /data/log");
	assert_in_range(list.harmless, FLOOD - 2, FLOOD);
	finding_list_free(&list);
	assert_in_range(bytes_freed_with_findings(run), 0, 12 * MIB);
}

static void test_a_flood_of_files(void **state)
{
	outlast_flood(*state, true);
}

static void test_a_flood_of_processes(void **state)
{
	outlast_flood(*state, false);
}

static enum finding_kind first_kind(struct run *run)
{
	deliver(run);

	struct finding_list list = findings_rank(run->findings, 1);
	enum finding_kind kind = list.count ? list.items[0].kind : FINDING_NOTE;

	finding_list_free(&list);
	return kind;
}

static void test_retries_count_until_one_works(void **state)
{
	struct run *run = *state;
	struct scene_call call = { "app", "connect", "10.0.0.1:5432", 7, ECONNREFUSED };

	scene_add(&run->scene, &call);
	assert_int_equal(first_kind(run), FINDING_NOTE);
	for (int i = 0; i < 5; i++) {
		run->scene.time_ns += NS_PER_S;
		scene_add(&run->scene, &call);
	}
	assert_int_equal(first_kind(run), FINDING_FAILURE);
	call.error = 0;
	scene_add(&run->scene, &call);
	assert_int_equal(first_kind(run), FINDING_NOTE);
}

static void test_a_lack_of_entropy_is_no_refusal(void **state)
{
	struct run *run = *state;

	for (int i = 0; i < 6; i++) {
		run->scene.time_ns += NS_PER_S;
		scene_add(&run->scene, &(struct scene_call){ "app", "getrandom", "", 7, EAGAIN });
	}
	assert_int_equal(first_kind(run), FINDING_NOTE);
}

static void test_complaints(void **state)
{
	assert_true(line_is_complaint("open() \"/a\" failed (13: Permission denied)"));
	assert_true(line_is_complaint("HTTP/1.1 502 Bad Gateway"));
	assert_true(line_is_complaint("127.0.0.1 \"GET / HTTP/1.1\" 403 153"));
	assert_false(line_is_complaint("127.0.0.1 \"GET / HTTP/1.1\" 200 404"));
	assert_false(line_is_complaint("Ready to accept connections"));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test_setup_teardown(test_a_flood_of_files, open_run, close_run),
		cmocka_unit_test_setup_teardown(test_a_flood_of_processes, open_run, close_run),
		cmocka_unit_test_setup_teardown(test_retries_count_until_one_works, open_run,
						close_run),
		cmocka_unit_test_setup_teardown(test_a_lack_of_entropy_is_no_refusal, open_run,
						close_run),
		cmocka_unit_test(test_complaints),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
