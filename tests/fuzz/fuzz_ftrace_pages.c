/* The input is a run of small pages; between them, some records are taken. */
#include <ttop/base/hash.h>
#include <ttop/kernel/ftrace_queue.h>

#define PAGE_BYTES 128

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct ftrace_queue queue = {
		{ { 0, 2 }, { 2, 1 }, { 4, 4 }, { 8, 4 }, { 16, 64 }, .stack_type = 4 }
	};
	struct ftrace_record record = { 0 };
	volatile uint64_t sum = 0;

	for (size_t at = 0; at < size; at += PAGE_BYTES) {
		bool take_all = size - at <= PAGE_BYTES || data[at] & 1;

		ftrace_queue_add_page(&queue, data + at, MIN(PAGE_BYTES, size - at));
		while (ftrace_queue_front(&queue, &record) && (take_all || !record.awaits_stack)) {
			sum += hash_bytes(record.data, record.size);
			for (size_t i = 0; i < record.depth; i++)
				sum += record.stack[i];
			ftrace_queue_pop(&queue);
		}
	}
	ftrace_queue_free(&queue);
	(void)sum;
	return 0;
}
