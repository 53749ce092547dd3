#include <bpf/bpf.h>
#include <errno.h>
#include <sys/mman.h>
#include <ttop/base/file.h>
#include <ttop/bpf/loader.h>
#include <ttop/bpf/shared_rings.h>
#include <ttop/engine/for_sources.h>
#include <ttop/kernel/machine.h>
#include <unistd.h>

#include "src/engine/engine_private.h"
#include "src/engine/loop.h"

#define SMALLEST_FALLBACK (64 * KIB)
#define LARGEST_WATERMARK MIB
/* The program reads the tail for each record, so a write costs it a cache miss. */
#define TAIL_STEP (32 * KIB)
#define CACHE_LINE 64
#define PREFETCHED_BYTES KIB

struct cpu_reader {
	struct stream stream;
	struct shared_rings *rings;
	struct ring_control *control; /* NULL if the CPU is not traced */
	const char *chunks;
	uint64_t head, tail, published_tail;
	int cpu;
};

struct shared_rings {
	struct shared_rings_options options;
	struct engine *engine;
	struct ring_sizes sizes;
	struct id_list cpus;
	struct cpu_reader *readers; /* by CPU */
	void *memory;
	size_t mapped_bytes;
	struct stream bell_stream;
	struct ring_buffer *bell; /* set while the streams are in the loop */
};

static struct cpu_reader *reader_of(struct stream *stream)
{
	return container_of(stream, struct cpu_reader, stream);
}

static size_t chunk_stride(const struct ring_sizes *sizes)
{
	return (size_t)sizes->chunk_bytes + RING_SLACK;
}

static uint32_t chunks_in_ring(const struct ring_sizes *sizes)
{
	return sizes->ring_bytes >> sizes->chunk_shift;
}

static const struct ring_entry *next_entry(const struct cpu_reader *reader)
{
	const struct ring_sizes *sizes = &reader->rings->sizes;
	size_t offset = reader->tail & (sizes->ring_bytes - 1);

	return (const void *)(reader->chunks + offset +
			      (offset >> sizes->chunk_shift) * RING_SLACK);
}

static void publish_tail(struct cpu_reader *reader)
{
	if (reader->published_tail != reader->tail)
		__atomic_store_n(&reader->control->tail, reader->tail, __ATOMIC_RELEASE);
	reader->published_tail = reader->tail;
}

static uint64_t peek(struct stream *stream)
{
	struct cpu_reader *reader = reader_of(stream);

	if (reader->tail == reader->head) {
		publish_tail(reader);
		reader->head = __atomic_load_n(&reader->control->head, __ATOMIC_ACQUIRE);
	}
	return reader->tail == reader->head ? STREAM_EMPTY : next_entry(reader)->time_ns;
}

static void consume(struct stream *stream)
{
	struct cpu_reader *reader = reader_of(stream);
	const struct shared_rings *rings = reader->rings;
	const struct ring_entry *entry = next_entry(reader);
	size_t size = entry->size,
	       ahead = MIN(reader->head - reader->tail - size, PREFETCHED_BYTES);

	/* Another CPU has written the next entry, so it is slow to come. */
	for (size_t at = 0; at < ahead; at += CACHE_LINE)
		__builtin_prefetch((const char *)entry + size + at);
	rings->options.on_entry(rings->options.context, reader->cpu, entry, size - sizeof(*entry));
	reader->tail += size;
	if (reader->tail - reader->published_tail >= MIN(TAIL_STEP, rings->sizes.ring_bytes / 64))
		publish_tail(reader);
}

static void doze(struct stream *stream)
{
	__atomic_fetch_add(&reader_of(stream)->control->doze, 1, __ATOMIC_SEQ_CST);
}

static int ignore_bell(void *context, void *data, size_t size)
{
	return 0;
}

static uint64_t silence_bell(struct stream *stream)
{
	ring_buffer__consume(container_of(stream, struct shared_rings, bell_stream)->bell);
	return STREAM_EMPTY;
}

static int create_chunks(struct shared_rings *rings, size_t ring_bytes)
{
	struct ring_sizes *sizes = &rings->sizes;
	struct bpf_map_create_opts options;

	/* libbpf wants the padding zeroed too. */
	memset(&options, 0, sizeof(options));
	options.sz = sizeof(options);
	options.map_flags = BPF_F_MMAPABLE;
	sizes->ring_bytes = (uint32_t)ring_bytes;
	sizes->chunk_bytes = MIN(sizes->ring_bytes, RING_CHUNK_MAX);
	sizes->chunk_shift = __builtin_ctz(sizes->chunk_bytes);
	sizes->watermark = (uint32_t)MIN(ring_bytes / 8, LARGEST_WATERMARK);

	uint32_t count = (uint32_t)MAX(rings->cpus.count, 1) * chunks_in_ring(sizes);

	rings->mapped_bytes = count * chunk_stride(sizes);
	return bpf_map_create(BPF_MAP_TYPE_ARRAY, "ring_chunks", sizeof(uint32_t),
			      (uint32_t)chunk_stride(sizes), count, &options);
}

static int create_largest_chunks(struct shared_rings *rings)
{
	size_t wanted = rings->options.ring_bytes ?: engine_ring_bytes(rings->engine);
	size_t bytes = (size_t)getpagesize();
	int fd;

	while (bytes < wanted)
		bytes *= 2;
	while ((fd = create_chunks(rings, bytes)) < 0 && (errno == ENOMEM || errno == E2BIG) &&
	       bytes > SMALLEST_FALLBACK)
		bytes /= 2;
	if (fd >= 0 && bytes < wanted && engine_options(rings->engine)->ring_bytes)
		engine_notice(rings->engine,
			      "the rings have only %zu KiB each. The kernel has no more memory.",
			      bytes / KIB);
	return fd;
}

static void list_traced_cpus(struct shared_rings *rings)
{
	struct id_list online = { 0 };

	machine_online_cpus(&online);
	vector_for_each(cpu, &online)
		if (target_wants_cpu(engine_target(rings->engine), *cpu))
			vector_push(&rings->cpus, *cpu);
	vector_free(&online);
}

struct shared_rings *shared_rings_alloc(struct engine *engine,
					const struct shared_rings_options *options,
					struct error *err)
{
	struct shared_rings *rings = xnew(struct shared_rings);

	rings->options = *options;
	rings->engine = engine;
	rings->readers = xcalloc(machine_cpu_limit(), sizeof(*rings->readers));
	list_traced_cpus(rings);

	int fd = create_largest_chunks(rings);
	void *memory = fd < 0 || bpf_map__reuse_fd(options->chunks, fd) ?
			       MAP_FAILED :
			       mmap(NULL, rings->mapped_bytes, PROT_READ, MAP_SHARED, fd, 0);

	if (memory == MAP_FAILED) {
		bpf_explain_refusal(err, "load", errno);
		file_close(&fd);
		shared_rings_free(rings);
		return NULL;
	}
	close(fd);
	rings->memory = memory;
	*options->sizes = rings->sizes;
	bpf_map__set_max_entries(options->bell, getpagesize());
	return rings;
}

int shared_rings_start(struct shared_rings *rings, void *controls, size_t stride, struct error *err)
{
	int bell_fd = bpf_map__fd(rings->options.bell);
	uint32_t chunk = 0;

	rings->bell = ring_buffer__new(bell_fd, ignore_bell, NULL, NULL);
	if (!rings->bell)
		return bpf_explain_refusal(err, "share memory with", errno);
	rings->bell_stream = (struct stream){ bell_fd, silence_bell, .can_wait = true };
	loop_add_stream(rings->engine->loop, &rings->bell_stream);
	vector_for_each(cpu, &rings->cpus) {
		struct cpu_reader *reader = &rings->readers[*cpu];

		*reader = (struct cpu_reader){
			.stream = { -1, peek, consume, .can_wait = true, .doze = doze },
			.rings = rings,
			.control = (void *)((char *)controls + *cpu * stride),
			.chunks = (const char *)rings->memory + chunk * chunk_stride(&rings->sizes),
			.cpu = *cpu,
		};
		reader->control->first_chunk = chunk;
		reader->control->is_traced = true;
		chunk += chunks_in_ring(&rings->sizes);
		loop_add_stream(rings->engine->loop, &reader->stream);
	}
	return 0;
}

bool shared_rings_caught_up(const struct shared_rings *rings, int cpu)
{
	const struct cpu_reader *reader = &rings->readers[cpu];

	return !reader->control ||
	       reader->tail == __atomic_load_n(&reader->control->head, __ATOMIC_ACQUIRE);
}

void shared_rings_stop(struct shared_rings *rings)
{
	if (!rings || !rings->bell)
		return;
	loop_flush(rings->engine->loop);
	vector_for_each(cpu, &rings->cpus)
		loop_remove_stream(rings->engine->loop, &rings->readers[*cpu].stream);
	loop_remove_stream(rings->engine->loop, &rings->bell_stream);
	ring_buffer__free(rings->bell);
	rings->bell = NULL;
}

void shared_rings_free(struct shared_rings *rings)
{
	if (!rings)
		return;
	if (rings->memory)
		munmap(rings->memory, rings->mapped_bytes);
	vector_free(&rings->cpus);
	free(rings->readers);
	free(rings);
}
