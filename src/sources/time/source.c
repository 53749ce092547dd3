#include <ttop/base/optional.h>

#include "now/now.h"
#include "queue.h"

static struct source *time_alloc(struct engine *engine, const void *config)
{
	struct time_source *time = xnew(struct time_source);

	time->source = (struct source){ &time_source_class, engine };
	if (config)
		time->config = *(const struct time_config *)config;
	if (!time->config.has_shortest)
		time->config.shortest_ns = TIME_DEFAULT_SHORTEST_NS;
	if (!time->config.frequency)
		time->config.frequency = TIME_DEFAULT_FREQUENCY;
	time->queue = time_queue_alloc(time);
	time->now = time_now_alloc(time);
	return &time->source;
}

static void time_free(struct source *source)
{
	struct time_source *time = time_of(source);

	time_now_free(time->now);
	time_queue_free(time->queue);
	catalog_free(&time->catalog);
	map_free(&time->wait_types, NULL);
	buffer_free(&time->text);
	free(time);
}

#ifndef HAVE_BPF
struct time_backend *time_bpf_open(struct time_source *time, bool *unavailable, struct error *err)
{
	*unavailable = true;
	error_set(err, "%s", optional_part_lacking(OPTIONAL_BPF));
	return NULL;
}
#endif

static struct time_backend *open_backend(struct time_source *time, struct error *err)
{
	struct time_backend *backend;
	bool unavailable = false;
	struct error reason;

	if (time->config.engine == TIME_ENGINE_PERF)
		return time_perf_open(time, err);
	backend = time_bpf_open(time, &unavailable, err);
	if (backend || !unavailable || time->config.engine == TIME_ENGINE_BPF)
		return backend;
	reason = *err;
	backend = time_perf_open(time, err);
	if (backend)
		engine_notice(time->source.engine,
			      "%s Using --engine perf, whose finished waits have no call or waker.",
			      reason.text);
	return backend;
}

static int time_start(struct source *source, struct error *err)
{
	struct time_source *time = time_of(source);

	if (!time->sample_type) {
		catalog_init(&time->catalog);
		time_add_types(time);
	}
	time->backend = open_backend(time, err);
	if (!time->backend)
		return -1;
	time_now_start(time->now);
	return 0;
}

static void time_disable(struct source *source)
{
	time_now_disable(time_of(source)->now);
}

static void forget_samples(void *samples)
{
	last_samples_clear(samples);
}

static void time_stop(struct source *source)
{
	struct time_source *time = time_of(source);

	time_now_stop(time->now);
	time->backend->close(time->backend);
	time->backend = NULL;
	time_queue_finish(time->queue);
	capture_call(source->engine, forget_samples, &time->last_samples);
}

static void time_after_round(struct source *source, uint64_t handled_ns)
{
	struct time_source *time = time_of(source);

	time_queue_after_round(time->queue);
	time_now_after_round(time->now, handled_ns);
}

static void time_check(struct source *source)
{
	struct time_source *time = time_of(source);

	if (time->backend->check)
		time->backend->check(time->backend);
}

static void time_thread_changed(struct source *source, enum thread_change change,
				struct thread *thread, struct thread *parent, uint64_t time_ns)
{
	struct time_source *time = time_of(source);

	if (change == THREAD_FORKED || change == THREAD_EXECUTED)
		last_samples_set(&time->last_samples, thread_tid(thread), NULL);
	if (time->backend->thread_changed)
		time->backend->thread_changed(time->backend, change, thread, time_ns);
}

static void time_describe(struct source *source, struct buffer *out)
{
	const struct time_config *config = &time_of(source)->config;

	if (!config->on_cpu_only) {
		buffer_add_text(out, "waits, summed below ");
		format_duration(out, config->shortest_ns);
	}
	if (!config->waits_only)
		buffer_printf(out, "%ssamples at %u Hz", config->on_cpu_only ? "" : "; ",
			      config->frequency);
}

const struct source_class time_source_class = {
	.id = SOURCE_TIME,
	.name = "time",
	.alloc = time_alloc,
	.free = time_free,
	.start = time_start,
	.disable = time_disable,
	.stop = time_stop,
	.check = time_check,
	.describe = time_describe,
	.after_round = time_after_round,
	.thread_changed = time_thread_changed,
	.format_summary = time_format_summary,
};
