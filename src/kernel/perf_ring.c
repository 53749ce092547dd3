#include <string.h>
#include <sys/mman.h>
#include <ttop/base/memory.h>
#include <ttop/kernel/perf.h>
#include <unistd.h>

/* The tail shares a cache line with the kernel's head, so it is written in steps. */
#define TAIL_STEP (32 * KIB)

struct perf_ring {
	struct perf_event_mmap_page *control;
	const char *data;
	size_t size, mapped;
	uint64_t head, tail, published_tail;
	const struct perf_event_header *current;
	void *joined; /* a record that wraps around the end */
};

struct perf_ring *perf_ring_map(int fd, size_t bytes)
{
	size_t page = sysconf(_SC_PAGESIZE);
	void *memory = mmap(NULL, page + bytes, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);

	if (memory == MAP_FAILED)
		return NULL;

	struct perf_ring *ring = xnew(struct perf_ring);

	ring->control = memory;
	ring->data = (const char *)memory + page;
	ring->size = bytes;
	ring->mapped = page + bytes;
	return ring;
}

void perf_ring_unmap(struct perf_ring *ring)
{
	if (!ring)
		return;
	munmap(ring->control, ring->mapped);
	free(ring->joined);
	free(ring);
}

static void publish_tail(struct perf_ring *ring)
{
	if (ring->published_tail != ring->tail)
		__atomic_store_n(&ring->control->data_tail, ring->tail, __ATOMIC_RELEASE);
	ring->published_tail = ring->tail;
}

const struct perf_event_header *perf_ring_peek(struct perf_ring *ring)
{
	if (ring->current)
		return ring->current;
	if (ring->tail == ring->head) {
		publish_tail(ring);
		ring->head = __atomic_load_n(&ring->control->data_head, __ATOMIC_ACQUIRE);
		if (ring->tail == ring->head)
			return NULL;
	}

	size_t offset = ring->tail & (ring->size - 1), before_end = ring->size - offset;
	const struct perf_event_header *record = (const void *)(ring->data + offset);

	if (record->size < sizeof(*record) || record->size % sizeof(uint64_t) ||
	    record->size > MIN(ring->head - ring->tail, ring->size)) {
		/* After an invalid record size, the start of the next record is unknown. */
		ring->tail = ring->head;
		return NULL;
	}
	if (record->size > before_end) {
		ring->joined = xrealloc(ring->joined, record->size);
		memcpy(ring->joined, record, before_end);
		memcpy((char *)ring->joined + before_end, ring->data, record->size - before_end);
		record = ring->joined;
	}
	ring->current = record;
	return record;
}

void perf_ring_pop(struct perf_ring *ring)
{
	ring->tail += ring->current->size;
	ring->current = NULL;
	if (ring->tail - ring->published_tail >= MIN(TAIL_STEP, ring->size / 16))
		publish_tail(ring);
}

size_t perf_ring_backlog(const struct perf_ring *ring)
{
	return ring->head - ring->tail;
}
