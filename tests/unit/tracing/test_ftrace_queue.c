#include "tests/support/unit.h"

#include <kbuffer.h>
#include <ttop/kernel/ftrace_queue.h>

enum {
	FUNCTION = 1,
	STACK = 4
};
enum {
	TASK = 0,
	HARDIRQ = 0x08,
	SOFTIRQ = 0x10
};
enum {
	PADDING = 29,
	TIME_EXTEND,
	TIME_STAMP
};
#define MISSED_EVENTS (UINT64_MAX << 31) /* the kernel extends its sign */

static const struct ftrace_layout layout = { { 0, 2 }, { 2, 1 },   { 4, 4 },
					     { 8, 4 }, { 16, 64 }, STACK };

struct page {
	uint64_t time_ns, commit;
	uint32_t words[1020];
};

static void put_word(struct page *page, uint32_t word)
{
	page->words[(uint16_t)page->commit / 4] = word;
	page->commit += 4;
}

/* A record of 24 bytes whose last word is @mark: a function's caller, or a stack's only frame. */
static void put(struct page *page, uint16_t type, uint8_t flags, pid_t tid, uint32_t mark)
{
	const uint32_t words[] = { 6 | 10 << 5, type | flags << 16, tid, 1, 0, mark, 0 };

	for (size_t i = 0; i < ARRAY_SIZE(words); i++)
		put_word(page, words[i]);
}

static void add(struct ftrace_queue *queue, struct page *page)
{
	assert_true(ftrace_queue_add_page(queue, page, sizeof(*page)));
	*page = (struct page){ page->time_ns + 1000 };
}

/* A @frame of 0 stands for no stack. */
static void expect(struct ftrace_queue *queue, uint32_t mark, uint64_t frame)
{
	struct ftrace_record record = { 0 };

	assert_true(ftrace_queue_front(queue, &record));
	assert_false(record.awaits_stack);
	assert_int_equal(ftrace_record_field(&record, (struct trace_field){ 16, 8 }), mark);
	assert_int_equal(record.depth ? record.stack[0] : 0, frame);
	ftrace_queue_pop(queue);
}

static void expect_end(struct ftrace_queue *queue)
{
	assert_false(ftrace_queue_front(queue, &(struct ftrace_record){ 0 }));
	ftrace_queue_free(queue);
}

static void pairs_through_nested_interrupts_and_across_pages(void **state)
{
	struct ftrace_queue queue = { layout };
	struct ftrace_record record = { 0 };
	struct page page = { 0 };

	put(&page, FUNCTION, TASK, 7, 1);
	put(&page, STACK, TASK, 7, 101);
	put(&page, FUNCTION, TASK, 7, 2);
	put(&page, FUNCTION, SOFTIRQ, 7, 3);
	put(&page, FUNCTION, HARDIRQ | SOFTIRQ, 7, 4);
	put(&page, STACK, HARDIRQ | SOFTIRQ, 7, 104);
	add(&queue, &page);
	expect(&queue, 1, 101);
	assert_true(ftrace_queue_front(&queue, &record) && record.awaits_stack);
	put(&page, STACK, SOFTIRQ, 7, 103);
	put(&page, STACK, TASK, 7, 102);
	add(&queue, &page);
	expect(&queue, 2, 102);
	expect(&queue, 3, 103);
	expect(&queue, 4, 104);
	expect_end(&queue);
}

static void never_takes_the_stack_of_another(void **state)
{
	struct ftrace_queue queue = { layout };
	struct page page = { 0 };

	put(&page, STACK, TASK, 7, 100);
	put(&page, FUNCTION, TASK, 7, 1);
	put(&page, STACK, TASK, 8, 100);
	put(&page, FUNCTION, TASK, 7, 2);
	put(&page, STACK, HARDIRQ, 7, 100);
	put(&page, FUNCTION, HARDIRQ, 7, 3);
	put(&page, STACK, TASK, 7, 102);
	add(&queue, &page);
	expect(&queue, 1, 0);
	expect(&queue, 2, 102);
	expect(&queue, 3, 0);
	expect_end(&queue);
}

static void a_loss_parts_a_call_from_the_next_stack(void **state)
{
	struct ftrace_queue queue = { layout };
	struct ftrace_record record = { 0 };
	struct page page = { 0 };

	put(&page, FUNCTION, TASK, 7, 1);
	add(&queue, &page);
	put(&page, STACK, TASK, 7, 109);
	page.commit |= MISSED_EVENTS;
	add(&queue, &page);
	expect(&queue, 1, 0);
	assert_true(ftrace_queue_front(&queue, &record) && record.is_loss);
	ftrace_queue_pop(&queue);
	expect_end(&queue);
}

static void takes_the_depth_of_a_stack_from_where_the_format_says(void **state)
{
	/* As on a real-time kernel, where a fifth common field has the usual place of the depth. */
	const uint32_t stack[] = { 8 | 10 << 5, STACK, 7, 0, 2, 101, 0, 102, 0 };
	struct ftrace_queue queue = { layout };
	struct ftrace_record record = { 0 };
	struct page page = { 0 };

	queue.layout.stack_depth.offset = 12;
	put(&page, FUNCTION, TASK, 7, 1);
	for (size_t i = 0; i < ARRAY_SIZE(stack); i++)
		put_word(&page, stack[i]);
	add(&queue, &page);
	assert_true(ftrace_queue_front(&queue, &record));
	assert_int_equal(record.depth, 2);
	expect(&queue, 1, 101);
	expect_end(&queue);
}

static void reads_times_and_sizes_as_libtraceevent_does(void **state)
{
	static const uint32_t between[][4] = {
		{ TIME_EXTEND | 5 << 5, 3, TIME_EXTEND, 0 },
		{ PADDING | 1 << 5, 12, 0, 0 },
		{ TIME_STAMP | 9 << 5, 70, TIME_EXTEND, 1 },
		{ 4 << 5, 12, FUNCTION, 7 },
	};
	struct kbuffer *peer = kbuffer_alloc(KBUFFER_LSIZE_8, KBUFFER_ENDIAN_LITTLE);
	struct ftrace_queue queue = { { layout.type, layout.flags, layout.tid } };
	struct ftrace_record record = { 0 };
	struct page page = { 123456 };
	unsigned long long time_ns;
	size_t count = 0;

	for (size_t i = 0; i < ARRAY_SIZE(between); i++) {
		for (size_t word = 0; word < 4; word++)
			put_word(&page, between[i][word]);
		put(&page, FUNCTION, TASK, 7, (uint32_t)i);
	}
	assert_true(ftrace_queue_add_page(&queue, &page, sizeof(page)));
	kbuffer_load_subbuffer(peer, &page);
	for (void *data = kbuffer_read_event(peer, &time_ns); data;
	     data = kbuffer_next_event(peer, &time_ns), count++) {
		assert_true(ftrace_queue_front(&queue, &record));
		assert_int_equal(record.time_ns, time_ns);
		assert_int_equal(record.size, kbuffer_event_size(peer));
		assert_memory_equal(record.data, data, record.size);
		ftrace_queue_pop(&queue);
	}
	assert_int_equal(count, 5);
	kbuffer_free(peer);
	expect_end(&queue);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(pairs_through_nested_interrupts_and_across_pages),
		cmocka_unit_test(never_takes_the_stack_of_another),
		cmocka_unit_test(a_loss_parts_a_call_from_the_next_stack),
		cmocka_unit_test(takes_the_depth_of_a_stack_from_where_the_format_says),
		cmocka_unit_test(reads_times_and_sizes_as_libtraceevent_does),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
