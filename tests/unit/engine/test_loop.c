#include <stdatomic.h>
#include <sys/wait.h>
#include <ttop/base/units.h>
#include <unistd.h>

#include "src/engine/loop.h"
#include "tests/support/seeded.h"
#include "tests/support/unit.h"

#define STREAMS 300
#define RECORDS 200

struct observer {
	uint64_t latest_ns, handled_ns, count, misplaced;
};

struct made_stream {
	struct stream stream;
	struct observer *observer;
	uint64_t seed, next_ns;
	int left;
};

static uint64_t peek(struct stream *stream)
{
	struct made_stream *made = container_of(stream, struct made_stream, stream);

	return made->left ? made->next_ns : STREAM_EMPTY;
}

static void consume(struct stream *stream)
{
	struct made_stream *made = container_of(stream, struct made_stream, stream);
	struct observer *observer = made->observer;

	observer->misplaced += made->next_ns < MAX(observer->latest_ns, observer->handled_ns);
	observer->latest_ns = made->next_ns;
	observer->count++;
	made->next_ns += seeded_below(&made->seed, 1000);
	made->left--;
}

static void after_round(void *context, uint64_t handled_ns)
{
	((struct observer *)context)->handled_ns = handled_ns;
}

static void records_of_many_streams_come_in_the_order_of_time(void **state)
{
	static struct made_stream streams[STREAMS];
	struct observer observer = { 0 };
	struct error err;
	struct loop *loop = loop_alloc(&(struct loop_hooks){ after_round, &observer }, &err);

	for (size_t i = 0; i < STREAMS; i++) {
		/* The first stream's records are not due for an hour. */
		uint64_t first_ns = i ? i % 7 : monotonic_ns() + 3600 * NS_PER_S;

		streams[i] = (struct made_stream){
			{ -1, peek, consume }, &observer, i, first_ns, RECORDS
		};
		loop_add_stream(loop, &streams[i].stream);
	}
	loop_start(loop);
	loop_flush(loop);
	loop_free(loop);
	assert_int_equal(observer.count, (STREAMS - 1) * RECORDS);
	assert_int_equal(observer.misplaced, 0);
}

struct section {
	atomic_int inside, overlaps, rounds;
};

static void pass_through(void *context)
{
	struct section *section = context;

	section->overlaps += section->inside++;
	sched_yield();
	section->inside--;
}

static void pass_after_round(void *context, uint64_t handled_ns)
{
	pass_through(context);
	((struct section *)context)->rounds++;
}

static void jobs_and_rounds_exclude_each_other(void **state)
{
	struct section section = { 0 };
	struct error err;
	struct loop *loop = loop_alloc(&(struct loop_hooks){ pass_after_round, &section }, &err);

	loop_start(loop);
	while (section.rounds < 50) {
		loop_wake(loop);
		loop_call(loop, pass_through, &section);
	}
	loop_free(loop);
	assert_int_equal(section.overlaps, 0);
}

static void flush(void *loop)
{
	loop_flush(loop);
}

static void flush_in_job(void *loop)
{
	loop_call(loop, flush, loop);
}

static void flush_while_barred(void *loop)
{
	loop_bar_thread(true);
	loop_flush(loop);
}

static void assert_ends_ttop(job_function *misuse, const char *reason)
{
	char said[128] = "";
	int ends[2], status;

	assert_int_equal(pipe(ends), 0);
	if (!fork()) {
		struct observer observer;
		struct error err;

		dup2(ends[1], STDERR_FILENO);
		misuse(loop_alloc(&(struct loop_hooks){ after_round, &observer }, &err));
		_exit(0);
	}
	close(ends[1]);
	wait(&status);
	assert_true(read(ends[0], said, sizeof(said) - 1) > 0);
	close(ends[0]);
	assert_non_null(strstr(said, reason));
	assert_int_equal(WEXITSTATUS(status), EXIT_FAILURE);
}

static void a_job_cannot_take_the_lock_again(void **state)
{
	assert_ends_ttop(flush_in_job, "capture waits for itself");
}

static void a_barred_thread_cannot_take_the_lock(void **state)
{
	assert_ends_ttop(flush_while_barred, "the screen waits for capture");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(records_of_many_streams_come_in_the_order_of_time),
		cmocka_unit_test(jobs_and_rounds_exclude_each_other),
		cmocka_unit_test(a_job_cannot_take_the_lock_again),
		cmocka_unit_test(a_barred_thread_cannot_take_the_lock),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
