#include <ttop/base/units.h>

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

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(records_of_many_streams_come_in_the_order_of_time),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
