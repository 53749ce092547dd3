#include <errno.h>
#include <time.h>
#include <ttop/base/file.h>
#include <ttop/base/limits.h>
#include <ttop/base/units.h>
#include <ttop/kernel/machine.h>
#include <unistd.h>

#include "perf_channel_private.h"

#define LARGEST_RECORD (64 * KIB)
#define LARGEST_WATERMARK (256 * KIB)
/* Less than the records of one exec. */
#define URGENT_WATERMARK 384

struct lost_record {
	struct perf_event_header header;
	uint64_t id, count;
};

static struct cpu_ring *ring_of(struct stream *stream)
{
	return container_of(stream, struct cpu_ring, stream);
}

static void report_lost(struct cpu_ring *ring, uint64_t total)
{
	const struct perf_channel_options *options = &ring->channel->options;
	uint64_t time_ns = ring->last_time_ns ? ring->last_time_ns : monotonic_ns();
	uint64_t count = total - ring->lost_reported;

	if (total <= ring->lost_reported)
		return;
	ring->lost_reported = total;
	if (options->source)
		source_emit_lost(options->source, time_ns, ring->cpu, count, "raise --buffer");
	else if (options->on_lost)
		options->on_lost(options->context, time_ns, ring->cpu, count);
}

/* A ring that stayed full has no record of its losses until something is written again. */
static void count_lost(void *context)
{
	struct cpu_ring *ring = context;
	uint64_t total = ring->lost_by_closed_watches;

	ring->may_have_lost = false;
	vector_for_each(watch, &ring->channel->watches)
		total += perf_watch_lost(*watch, ring->cpu);
	report_lost(ring, total);
}

/* Before Linux 6.0 only the next record tells of a loss, and at the end none comes. */
static void count_last_lost(void *context)
{
	struct cpu_ring *ring = context;
	struct source *source = ring->channel->options.source;

	count_lost(ring);
	if (ring->was_full && source && !perf_counts_losses())
		source_emit_gap(source, ring->last_time_ns,
				"a ring was full at the end, and this kernel does not count what "
				"it dropped: raise --buffer");
}

static void note_fullness(struct cpu_ring *ring, const struct perf_event_header *record)
{
	uint64_t backlog = perf_ring_backlog(ring->ring), size = ring->channel->ring_bytes;

	ring->largest_record = MAX(ring->largest_record, record->size);
	ring->may_have_lost |= backlog + LARGEST_RECORD > size / 2;
	if (ring->is_drained || record->type == PERF_RECORD_LOST)
		ring->was_full = false;
	ring->was_full |= backlog + ring->largest_record >= size;
	ring->is_drained = false;
}

static uint64_t peek(struct stream *stream)
{
	struct cpu_ring *ring = ring_of(stream);
	const struct perf_event_header *record = perf_ring_peek(ring->ring);

	if (record) {
		note_fullness(ring, record);
		return perf_record_time(record);
	}
	ring->is_drained = true;
	if (ring->may_have_lost &&
	    (ring->channel->options.source || ring->channel->options.on_lost))
		count_lost(ring);
	return STREAM_EMPTY;
}

static void handle_sample(struct cpu_ring *ring, const struct perf_event_header *record)
{
	struct perf_channel *channel = ring->channel;
	struct perf_watch *watch = map_get(&channel->watches_by_id, perf_record_id(record));
	struct perf_sample sample;

	sample.cpu = ring->cpu;
	if (watch && channel->options.on_sample &&
	    perf_sample_parse(record, &watch->attr, &sample) &&
	    !(watch->may_duplicate && perf_watch_is_duplicate(watch, &sample)))
		channel->options.on_sample(channel->options.context, watch->tag, &sample);
}

static void consume(struct stream *stream)
{
	struct cpu_ring *ring = ring_of(stream);
	const struct perf_channel_options *options = &ring->channel->options;
	const struct perf_event_header *record = perf_ring_peek(ring->ring);

	ring->last_time_ns = perf_record_time(record);
	if (record->type == PERF_RECORD_SAMPLE) {
		handle_sample(ring, record);
	} else if (record->type == PERF_RECORD_LOST) {
		ring->lost_by_records += ((const struct lost_record *)(const void *)record)->count;
		report_lost(ring, ring->lost_by_records);
	} else if (record->type == PERF_RECORD_THROTTLE && options->source) {
		source_emit_gap(
			options->source, ring->last_time_ns,
			"the kernel throttles an event: raise kernel.perf_event_max_sample_rate");
	} else if (options->on_record) {
		options->on_record(options->context, record);
	}
	perf_ring_pop(ring->ring);
}

static void unmap_rings(struct perf_channel *channel)
{
	for (struct cpu_ring *ring = channel->rings; ring < channel->rings + channel->ring_count;
	     ring++) {
		perf_ring_unmap(ring->ring);
		ring->ring = NULL;
		file_close(&ring->stream.fd);
	}
}

/* Returns mmap()'s errno if that fails. An event on ttop itself needs the least rights. */
static int map_rings(struct perf_channel *channel, const struct id_list *cpus, struct error *err)
{
	struct perf_event_attr owner = {
		.type = PERF_TYPE_SOFTWARE,
		.config = PERF_COUNT_SW_DUMMY,
		.disabled = 1,
		.exclude_kernel = 1,
		.exclude_hv = 1,
		.use_clockid = 1,
		.clockid = CLOCK_MONOTONIC,
		.watermark = 1,
		.wakeup_watermark = (uint32_t)MIN(channel->ring_bytes / 8, LARGEST_WATERMARK),
	};

	if (channel->options.is_urgent)
		owner.wakeup_watermark = URGENT_WATERMARK;
	vector_for_each(cpu, cpus) {
		if (!channel->options.ignore_cpu_list &&
		    !target_wants_cpu(engine_target(channel->engine), *cpu))
			continue;

		struct cpu_ring *ring = &channel->rings[*cpu];

		ring->stream.is_urgent = channel->options.is_urgent;
		ring->stream.can_wait = channel->options.can_wait;
		ring->stream.fd = perf_event_open(&owner, getpid(), *cpu, -1);
		if (ring->stream.fd < 0)
			return perf_explain_refusal(err, errno, "any process");
		ring->ring = perf_ring_map(ring->stream.fd, channel->ring_bytes);
		if (!ring->ring)
			return errno;
	}
	return 0;
}

static int map_largest_rings(struct perf_channel *channel, size_t wanted, struct error *err)
{
	size_t page = sysconf(_SC_PAGESIZE);
	struct id_list cpus = { 0 };
	int result, cause = 0;

	for (channel->ring_bytes = page; channel->ring_bytes < wanted;)
		channel->ring_bytes *= 2;
	machine_online_cpus(&cpus);
	while ((result = map_rings(channel, &cpus, err)) > 0 &&
	       channel->ring_bytes > LARGEST_RECORD) {
		cause = result;
		unmap_rings(channel);
		channel->ring_bytes /= 2;
	}
	vector_free(&cpus);
	if (result > 0 && result != EPERM)
		return error_set(err, "cannot map the kernel's rings: %s. Lower --buffer.",
				 strerror(result));
	if (result > 0)
		return error_set(err,
				 "cannot lock memory for the kernel's rings. Raise ulimit -l or "
				 "kernel.perf_event_mlock_kb, or run ttop with sudo.");
	if (!result && channel->ring_bytes < wanted && engine_options(channel->engine)->ring_bytes)
		engine_notice(channel->engine, "the rings have only %zu KiB each. %s",
			      channel->ring_bytes / KIB,
			      cause == EPERM	  ? "No more memory can be locked (ulimit -l)." :
			      limit_behind(cause) ?:
						    "The kernel has no more memory.");
	return result;
}

struct perf_channel *perf_channel_open(struct engine *engine,
				       const struct perf_channel_options *options,
				       struct error *err)
{
	struct perf_channel *channel = xnew(struct perf_channel);

	channel->engine = engine;
	channel->options = *options;
	channel->ring_count = machine_cpu_limit();
	channel->rings = xcalloc(channel->ring_count, sizeof(*channel->rings));
	for (int cpu = 0; cpu < channel->ring_count; cpu++)
		channel->rings[cpu] =
			(struct cpu_ring){ { -1, peek, consume }, channel, .cpu = cpu };
	if (map_largest_rings(channel,
			      options->ring_bytes ? options->ring_bytes : engine_ring_bytes(engine),
			      err)) {
		unmap_rings(channel);
		perf_channel_close(channel);
		return NULL;
	}
	for (int cpu = 0; cpu < channel->ring_count; cpu++)
		if (channel->rings[cpu].ring)
			loop_add_stream(engine->loop, &channel->rings[cpu].stream);
	return channel;
}

void perf_channel_disable(struct perf_channel *channel)
{
	if (channel)
		vector_for_each(watch, &channel->watches)
			perf_watch_set_enabled(*watch, false);
}

void perf_channel_close(struct perf_channel *channel)
{
	if (!channel)
		return;
	task_events_unregister(channel->engine, &channel->task_events);
	perf_channel_disable(channel);
	while (channel->watches.count)
		perf_watch_close(channel->watches.items[channel->watches.count - 1]);
	for (int cpu = 0; cpu < channel->ring_count; cpu++) {
		if (!channel->rings[cpu].ring)
			continue;
		loop_remove_stream(channel->engine->loop, &channel->rings[cpu].stream);
		capture_call(channel->engine, count_last_lost, &channel->rings[cpu]);
	}
	unmap_rings(channel);
	vector_free(&channel->watches);
	map_free(&channel->watches_by_id, NULL);
	free(channel->rings);
	free(channel);
}

size_t perf_channel_ring_bytes(const struct perf_channel *channel)
{
	return channel->ring_bytes;
}
