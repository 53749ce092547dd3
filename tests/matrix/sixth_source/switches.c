/* A whole source: an event each time that a thread leaves its CPU. */
#include <ttop/engine/for_sources.h>
#include <ttop/engine/perf_channel.h>

enum {
	SLOT_NUMBER,
	SLOT_PARITY
};

struct switches {
	struct source source;
	const struct event_type *type;
	struct perf_channel *channel;
	uint64_t count;
};

static struct switches *switches_of(struct source *source)
{
	return container_of(source, struct switches, source);
}

static void on_sample(void *context, void *tag, const struct perf_sample *sample)
{
	struct source *source = context;
	struct switches *switches = switches_of(source);
	struct thread *thread = perf_sample_thread(source->engine, sample);

	if (!source_wants(source, thread, sample->cpu))
		return;

	const char *parity = ++switches->count % 2 ? "odd" : "even";
	struct event head = { sample->time_ns, switches->type, thread_task(thread),
			      source_unwind_sample(source, thread, sample),
			      .cpu = (int16_t)sample->cpu };
	struct value values[] = {
		[SLOT_NUMBER] = value_number(VALUE_UNSIGNED, switches->count),
		[SLOT_PARITY] =
			value_string(VALUE_TEXT, source_string(source, parity, strlen(parity))),
	};

	source_emit(source, &head, values, ARRAY_SIZE(values));
}

static struct source *switches_alloc(struct engine *engine, const void *config)
{
	return &xnew(struct switches)->source;
}

static void switches_free(struct source *source)
{
	free(switches_of(source));
}

static void disable(struct source *source)
{
	perf_channel_disable(switches_of(source)->channel);
}

static void stop(struct source *source)
{
	perf_channel_close(switches_of(source)->channel);
}

static int start(struct source *source, struct error *err)
{
	static const struct field fields[] = { { "number", NULL, SLOT_NUMBER },
					       { "parity", NULL, SLOT_PARITY } };
	struct event_type model = { source->class, "switch", NULL, fields, ARRAY_SIZE(fields) };
	struct perf_channel_options channel = { .context = source,
						.on_sample = on_sample,
						.source = source };
	struct perf_watch_options watch = {
		.attr = { .type = PERF_TYPE_SOFTWARE, .config = PERF_COUNT_SW_CONTEXT_SWITCHES },
		.what = "context switches",
	};
	struct switches *switches = switches_of(source);

	switches->type = switches->type ?: engine_add_type(source->engine, &model);
	perf_attr_want_callchains(source->engine, &watch.attr, 8 * KIB);
	switches->channel = perf_channel_open(source->engine, &channel, err);
	if (switches->channel && perf_watch_open(switches->channel, &watch, err))
		return 0;
	stop(source);
	return -1;
}

const struct source_class switches_source_class = {
	.id = SOURCE_SWITCHES,
	.name = "switches",
	.summary = "context switches",
	.alloc = switches_alloc,
	.free = switches_free,
	.start = start,
	.disable = disable,
	.stop = stop,
};
