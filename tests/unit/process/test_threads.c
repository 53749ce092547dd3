/* The process model, fed with made-up kernel records and with this program's own threads. */
#include <pthread.h>
#include <stdio.h>
#include <sys/mman.h>
#include <ttop/base/units.h>
#include <ttop/callchain/symbols.h>
#include <ttop/process/threads.h>
#include <unistd.h>

#include "tests/support/unit.h"

/* Above the kernel's largest pid, so that /proc knows none of them. */
enum {
	PARENT = 5000000,
	CHILD,
	WORKER,
	OTHER_WORKER
};

struct model {
	struct symbols *symbols;
	struct threads *threads;
	struct id_list exits; /* as the observer heard of them */
	uint64_t now_ns;
};

static void observe(void *context, enum thread_change change, struct thread *thread,
		    struct thread *parent, uint64_t time_ns)
{
	if (change == THREAD_EXITED)
		vector_push(&((struct model *)context)->exits, thread_tid(thread));
}

static int set_up(void **state)
{
	struct model *model = xnew(struct model);

	model->symbols = symbols_alloc(&(struct symbols_options){ 0 });
	model->threads = threads_alloc(symbols_files(model->symbols), observe, model);
	model->now_ns = monotonic_ns();
	*state = model;
	return 0;
}

static int tear_down(void **state)
{
	struct model *model = *state;

	threads_free(model->threads);
	symbols_free(model->symbols);
	vector_free(&model->exits);
	free(model);
	return 0;
}

static void apply(struct model *model, uint32_t type, uint16_t misc, const void *body, size_t size)
{
	struct {
		struct perf_event_header header;
		uint64_t words[24];
	} record = { { type, misc, sizeof(record) } };

	memcpy(record.words, body, size);
	threads_apply(model->threads, &record.header);
}

static void apply_fork(struct model *model, pid_t parent, pid_t pid, pid_t tid)
{
	int32_t body[] = { pid, parent, tid, parent };

	apply(model, PERF_RECORD_FORK, 0, body, sizeof(body));
}

static void apply_exit(struct model *model, pid_t pid, pid_t tid)
{
	int32_t body[] = { pid, 0, tid, 0 };

	apply(model, PERF_RECORD_EXIT, 0, body, sizeof(body));
}

static void apply_name(struct model *model, pid_t pid, pid_t tid, const char *name, uint16_t misc)
{
	struct {
		int32_t pid, tid;
		char comm[COMM_SIZE];
	} body = { pid, tid };

	snprintf(body.comm, sizeof(body.comm), "%s", name);
	apply(model, PERF_RECORD_COMM, misc, &body, sizeof(body));
}

static void apply_mapping(struct model *model, pid_t pid, uint64_t start)
{
	struct {
		int32_t pid, tid;
		uint64_t start, length, file_identity[4];
		uint32_t protection, flags;
		char path[8];
	} body = { pid, pid, start, 4 * KIB, .protection = PROT_EXEC, .path = "//anon" };

	apply(model, PERF_RECORD_MMAP2, 0, &body, sizeof(body));
}

/* As the capture loop does when it has handled everything up to @seconds from now. */
static void pass_time(struct model *model, int seconds)
{
	model->now_ns += seconds * NS_PER_S;
	threads_reap(model->threads, model->now_ns);
}

static const struct task *task_of(struct model *model, pid_t pid, pid_t tid)
{
	return thread_task(threads_find(model->threads, pid, tid));
}

static bool maps(struct model *model, pid_t pid, pid_t tid, uint64_t address)
{
	return address_space_find(thread_space(threads_find(model->threads, pid, tid)), address);
}

static void a_child_inherits_name_and_mappings_until_its_exec(void **state)
{
	struct model *model = *state;

	apply_name(model, PARENT, PARENT, "make", PERF_RECORD_MISC_COMM_EXEC);
	apply_mapping(model, PARENT, 0x10000);
	apply_fork(model, PARENT, CHILD, CHILD);
	apply_mapping(model, PARENT, 0x20000);
	assert_string_equal(task_of(model, CHILD, CHILD)->comm, "make");
	assert_string_equal(task_of(model, CHILD, CHILD)->parents->text, "make/5000000");
	assert_true(maps(model, CHILD, CHILD, 0x10000));
	assert_false(maps(model, CHILD, CHILD, 0x20000));

	apply_name(model, CHILD, CHILD, "cc", PERF_RECORD_MISC_COMM_EXEC);
	assert_string_equal(task_of(model, CHILD, CHILD)->comm, "cc");
	assert_false(maps(model, CHILD, CHILD, 0x10000));
	assert_true(maps(model, PARENT, PARENT, 0x10000));
}

static void a_task_keeps_the_name_that_it_had(void **state)
{
	struct model *model = *state;

	apply_name(model, PARENT, PARENT, "before", 0);

	const struct task *before = shared_get(task_of(model, PARENT, PARENT));

	apply_name(model, PARENT, PARENT, "after", 0);
	assert_string_equal(task_of(model, PARENT, PARENT)->comm, "after");
	assert_string_equal(before->comm, "before");
	shared_put(before);
}

static void descendants_stay_targeted_after_their_parent_exits(void **state)
{
	struct model *model = *state;
	struct id_list tids = { 0 };

	thread_mark_targeted(threads_find(model->threads, PARENT, PARENT));
	apply_fork(model, PARENT, CHILD, CHILD);
	apply_fork(model, OTHER_WORKER, WORKER, WORKER);
	apply_exit(model, PARENT, PARENT);
	threads_list_targeted(model->threads, &tids);
	assert_int_equal(tids.count, 1);
	assert_int_equal(tids.items[0], CHILD);
	apply_exit(model, CHILD, CHILD);
	assert_int_equal(threads_targeted_count(model->threads), 0);
	vector_free(&tids);
}

static void an_exit_is_observed_once_even_of_an_unknown_thread(void **state)
{
	struct model *model = *state;

	apply_exit(model, PARENT, WORKER);
	apply_exit(model, PARENT, WORKER);
	assert_int_equal(model->exits.count, 1);
	assert_int_equal(model->exits.items[0], WORKER);
}

static void an_exec_by_a_worker_ends_its_old_id(void **state)
{
	struct model *model = *state;

	apply_fork(model, PARENT, PARENT, WORKER);
	thread_mark_targeted(threads_find(model->threads, PARENT, WORKER));
	apply_exit(model, PARENT, PARENT);
	apply_name(model, PARENT, PARENT, "next", PERF_RECORD_MISC_COMM_EXEC);
	assert_true(id_list_has(&model->exits, WORKER));
	assert_int_equal(threads_targeted_count(model->threads), 1);
}

static void a_thread_whose_exit_was_lost_is_observed_to_end(void **state)
{
	struct model *model = *state;

	thread_mark_targeted(threads_find(model->threads, PARENT, PARENT));
	threads_find(model->threads, getpid(), getpid());
	/* The search is put off while capture lags, as it seems to if this test is preempted. */
	for (int i = 0; i < 10 && !model->exits.count; i++)
		threads_reap(model->threads, monotonic_ns());
	assert_int_equal(model->exits.count, 1);
	assert_int_equal(model->exits.items[0], PARENT);
	assert_int_equal(threads_targeted_count(model->threads), 0);
}

static void a_thread_that_is_gone_lasts_until_its_records_are_handled(void **state)
{
	struct model *model = *state;
	uint64_t handled_ns = monotonic_ns();

	threads_find(model->threads, PARENT, PARENT);
	threads_reap(model->threads, handled_ns);
	threads_reap(model->threads, handled_ns);
	assert_int_equal(model->exits.count, 0);
}

static void a_reused_id_ends_the_thread_that_had_it(void **state)
{
	struct model *model = *state;

	apply_name(model, CHILD, CHILD, "old", 0);
	apply_name(model, PARENT, PARENT, "new", 0);
	apply_fork(model, PARENT, CHILD, CHILD);
	assert_true(id_list_has(&model->exits, CHILD));
	assert_string_equal(task_of(model, CHILD, CHILD)->comm, "new");
}

static void a_process_keeps_its_name_after_its_main_thread_exits(void **state)
{
	struct model *model = *state;

	apply_name(model, PARENT, PARENT, "server", PERF_RECORD_MISC_COMM_EXEC);
	apply_mapping(model, PARENT, 0x1000);
	apply_fork(model, PARENT, PARENT, WORKER);
	apply_name(model, PARENT, WORKER, "worker", 0);
	apply_exit(model, PARENT, PARENT);
	pass_time(model, 2);

	const struct task *task =
		thread_task(thread_leader(threads_find(model->threads, PARENT, WORKER)));

	assert_string_equal(task->comm, "server");
	assert_int_equal(task->tid, PARENT);

	apply_exit(model, PARENT, WORKER);
	pass_time(model, 2);
	pass_time(model, 2);
	assert_string_equal(task_of(model, PARENT, PARENT)->comm, "<unknown>");
}

static void *tell_tid(void *tid)
{
	*(pid_t *)tid = gettid();
	return NULL;
}

static void mappings_are_read_though_the_asking_thread_has_exited(void **state)
{
	pthread_t thread;
	pid_t tid;

	assert_int_equal(pthread_create(&thread, NULL, tell_tid, &tid), 0);
	pthread_join(thread, NULL);
	assert_true(maps(*state, getpid(), tid, (uintptr_t)tell_tid));
	assert_true(maps(*state, getpid(), getpid(), (uintptr_t)tell_tid));
}

static void cut_records_change_nothing(void **state)
{
	struct model *model = *state;
	struct {
		struct perf_event_header header;
		int32_t pid, tid;
		char comm[8];
	} record = { { PERF_RECORD_COMM, 0, sizeof(record) }, PARENT, PARENT };

	memset(record.comm, 'x', sizeof(record.comm));
	apply_name(model, PARENT, PARENT, "kept", 0);
	threads_apply(model->threads, &record.header);
	record.header = (struct perf_event_header){ PERF_RECORD_EXIT, 0, sizeof(record) };
	threads_apply(model->threads, &record.header);
	assert_string_equal(task_of(model, PARENT, PARENT)->comm, "kept");
	assert_int_equal(model->exits.count, 0);
}

#define MODEL_TEST(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void)
{
	const struct CMUnitTest tests[] = {
		MODEL_TEST(a_child_inherits_name_and_mappings_until_its_exec),
		MODEL_TEST(a_task_keeps_the_name_that_it_had),
		MODEL_TEST(descendants_stay_targeted_after_their_parent_exits),
		MODEL_TEST(an_exit_is_observed_once_even_of_an_unknown_thread),
		MODEL_TEST(an_exec_by_a_worker_ends_its_old_id),
		MODEL_TEST(a_thread_whose_exit_was_lost_is_observed_to_end),
		MODEL_TEST(a_thread_that_is_gone_lasts_until_its_records_are_handled),
		MODEL_TEST(a_reused_id_ends_the_thread_that_had_it),
		MODEL_TEST(a_process_keeps_its_name_after_its_main_thread_exits),
		MODEL_TEST(mappings_are_read_though_the_asking_thread_has_exited),
		MODEL_TEST(cut_records_change_nothing),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
