/*
 * rings CPUS RECORDS: merges RECORDS samples from CPUS synthetic perf rings through the capture
 * loop. Prints how many came in order, and the nanoseconds of CPU that each took. Every sample lies
 * in another ring than the one before, which is the worst case.
 */
#include <stdio.h>
#include <sys/mman.h>
#include <time.h>
#include <ttop/base/memory.h>
#include <ttop/base/units.h>
#include <ttop/kernel/perf.h>
#include <unistd.h>

#include "src/engine/loop.h"

#define RING_BYTES (512 * KIB)

struct sample_record {
	struct perf_event_header header;
	uint64_t id, ip, task, time_ns;
	char rest[472];
};

struct synthetic_ring {
	struct stream stream;
	struct perf_ring *reader;
	struct perf_event_mmap_page *control;
	struct sample_record *records;
};

#define RING_RECORDS (RING_BYTES / sizeof(struct sample_record))

static uint64_t in_order;

static struct perf_ring *reader_of(struct stream *stream)
{
	return container_of(stream, struct synthetic_ring, stream)->reader;
}

static uint64_t peek(struct stream *stream)
{
	const struct perf_event_header *record = perf_ring_peek(reader_of(stream));

	return record ? perf_record_time(record) : STREAM_EMPTY;
}

static void consume(struct stream *stream)
{
	static const struct perf_event_attr attr = { .sample_type = PERF_SAMPLE_COMMON };
	struct perf_sample sample;

	if (perf_sample_parse(perf_ring_peek(reader_of(stream)), &attr, &sample))
		in_order += sample.time_ns == in_order + 1;
	perf_ring_pop(reader_of(stream));
}

static void after_round(void *context, uint64_t handled_ns)
{
}

static void open_ring(struct synthetic_ring *ring)
{
	size_t page = sysconf(_SC_PAGESIZE);
	int fd = memfd_create("ring", MFD_CLOEXEC);

	if (fd < 0 || ftruncate(fd, (off_t)(page + RING_BYTES)))
		exit(EXIT_FAILURE);
	*ring = (struct synthetic_ring){ { -1, peek, consume }, perf_ring_map(fd, RING_BYTES) };
	ring->control = mmap(NULL, page + RING_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	if (!ring->reader || ring->control == MAP_FAILED)
		exit(EXIT_FAILURE);
	ring->records = (void *)((char *)ring->control + page);
	close(fd);
}

static void write_sample(struct synthetic_ring *ring, uint64_t time_ns)
{
	struct sample_record *record =
		&ring->records[ring->control->data_head / sizeof(*record) % RING_RECORDS];

	*record = (struct sample_record){ { PERF_RECORD_SAMPLE, 0, sizeof(*record) },
					  .time_ns = time_ns };
	ring->control->data_head += sizeof(*record);
}

static uint64_t thread_cpu_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
	return (uint64_t)now.tv_sec * NS_PER_S + now.tv_nsec;
}

int main(int argc, char **argv)
{
	struct error err;
	size_t cpus = argc == 3 ? strtoul(argv[1], NULL, 10) : 0;
	struct loop *loop = cpus ? loop_alloc(&(struct loop_hooks){ after_round }, &err) : NULL;

	if (!loop)
		return EXIT_FAILURE;

	struct synthetic_ring *rings = xcalloc(cpus, sizeof(*rings));
	uint64_t count = strtoull(argv[2], NULL, 10), written = 0, spent_ns = 0;

	/* The loop's own thread is not started, so this one does all the work. */
	for (size_t cpu = 0; cpu < cpus; cpu++) {
		open_ring(&rings[cpu]);
		loop_add_stream(loop, &rings[cpu].stream);
	}
	while (written < count) {
		for (size_t i = 0; i < RING_RECORDS && written < count; i++, written++)
			write_sample(&rings[written % cpus], written + 1);

		uint64_t before = thread_cpu_ns();

		loop_flush(loop);
		spent_ns += thread_cpu_ns() - before;
	}
	loop_free(loop);
	for (size_t cpu = 0; cpu < cpus; cpu++)
		perf_ring_unmap(rings[cpu].reader);
	free(rings);
	printf("%llu %.1f\n", (unsigned long long)in_order, (double)spent_ns / (double)count);
	return 0;
}
