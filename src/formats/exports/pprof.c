/* Events as a pprof profile: one sample for those with the same thread, callchain and labels. */
#include <inttypes.h>
#include <stdio.h>
#include <ttop/aggregate/amount.h>
#include <ttop/base/hash.h>
#include <ttop/formats/exports.h>
#include <ttop/sources/functions.h>

#include "profile.h"

/* Beyond this the samples so far are written; pprof adds up repeated ones. */
#define MAX_HELD_SAMPLES 100000

enum sample_value {
	SAMPLE_EVENTS,
	SAMPLE_DURATION,
	SAMPLE_SUM,
	SAMPLE_VALUE_COUNT,
};

/* Fields that become labels. */
static const char *const label_names[] = { "comm",  "pid",   "tid",   "type",	   "name",
					   "errno", "state", "event", "container", "pod" };

struct sample {
	struct buffer encoded;
	uint64_t values[SAMPLE_VALUE_COUNT];
};

struct pprof_sink {
	struct sink sink;
	struct profile profile;
	struct trace_info info;
	struct weight sum; /* only counts, unless --sum names another field than the duration */
	struct field_reader labels[ARRAY_SIZE(label_names)];
	struct map by_key;
	VECTOR(struct sample *) samples;
	struct location_ids frames;
	struct graph_calls calls;
	uint64_t last_ns, total_duration_ns;
	bool sums_duration, has_counted_events;
};

static struct pprof_sink *pprof_of(struct sink *sink)
{
	return container_of(sink, struct pprof_sink, sink);
}

static struct sample *add_sample(struct pprof_sink *sink, uint64_t key)
{
	struct sample *sample = xnew(struct sample);

	sample_set_locations(&sample->encoded, &sink->frames);
	map_put(&sink->by_key, key, sample);
	vector_push(&sink->samples, sample);
	return sample;
}

static void add_labels(struct pprof_sink *sink, struct sample *sample, const struct event *event)
{
	struct buffer number = { 0 };

	for (size_t i = 0; i < ARRAY_SIZE(label_names); i++) {
		struct value value = field_read(&sink->labels[i], event);

		buffer_clear(&number);
		if (value_is_quantity(value))
			value_format(&number, value, false);
		sample_add_label(&sink->profile, &sample->encoded, label_names[i],
				 number.length ? number.data : value_text(value));
	}
	if (event->stack && event->stack->end != STACK_COMPLETE)
		sample_add_label(&sink->profile, &sample->encoded, "stack_end",
				 stack_end_name(event->stack->end));
	buffer_free(&number);
}

/* As in folded stacks, the event's name and errno come after its callchain. */
static void list_frames(struct pprof_sink *sink, const struct event *event)
{
	const char *name = event->type->name, *error = value_text(event_role(event, ROLE_ERRNO));
	struct stack_line innermost = { 0 };
	const char *function =
		stack_next_line(event->stack, &innermost) ? innermost.name->symbol : NULL;

	sink->frames.count = 0;
	profile_add_stack(&sink->profile, event->stack, &sink->frames);
	if (name && !(function && !strcmp(function, name)))
		profile_add_name(&sink->profile, name, &sink->frames);
	if (error)
		profile_add_name(&sink->profile, error, &sink->frames);
	if (!sink->frames.count)
		profile_add_name(&sink->profile, event->type->kind, &sink->frames);
}

/* The sample of the frames that are listed. */
static struct sample *find_sample(struct pprof_sink *sink, const struct event *event, uint64_t key)
{
	struct sample *sample = map_get(&sink->by_key, key);

	if (!sample) {
		sample = add_sample(sink, key);
		add_labels(sink, sample, event);
	}
	return sample;
}

/* Gives each callee of a call graph its own time. */
static void add_callees(struct pprof_sink *sink, const struct event *event, uint64_t key)
{
	size_t root_depth = sink->frames.count;

	vector_for_each(call, &sink->calls) {
		sink->frames.count = MIN(sink->frames.count, root_depth + call->depth - 1);
		profile_add_name(&sink->profile, call->name, &sink->frames);

		uint64_t path =
			hash_bytes(sink->frames.items, sink->frames.count * sizeof(uint64_t));

		find_sample(sink, event, hash_add(key, path))->values[SAMPLE_DURATION] +=
			call->own_ns;
	}
}

static void add_event(struct pprof_sink *sink, const struct event *event, const struct amount *sum)
{
	struct value duration = event_role(event, ROLE_DURATION);
	uint64_t duration_ns = duration.kind == VALUE_DURATION ? duration.as.number : 0;
	uint64_t key = event->stack ? event->stack->code_hash : 0;

	for (size_t i = 0; i < ARRAY_SIZE(label_names); i++)
		key = hash_add(key, field_hash(&sink->labels[i], event));

	bool is_graph = function_event_calls(event, &sink->calls);

	if (is_graph || !map_get(&sink->by_key, key))
		list_frames(sink, event);

	struct sample *sample = find_sample(sink, event, key);

	add_callees(sink, event, key);
	sample->values[SAMPLE_EVENTS]++;
	sample->values[SAMPLE_DURATION] += is_graph ? sink->calls.own_ns : duration_ns;
	sample->values[SAMPLE_SUM] += (uint64_t)sum->sum;
	sink->total_duration_ns += duration_ns;
	sink->has_counted_events |= !is_graph && event->type->source->id != SOURCE_TIME;
}

static void add_gap(struct pprof_sink *sink, const struct event *gap)
{
	sink->frames.count = 0;
	profile_add_name(&sink->profile, "[lost]", &sink->frames);

	struct sample *sample = map_get(&sink->by_key, 0) ?: add_sample(sink, 0);

	sample->values[SAMPLE_EVENTS] += event_value(gap, GAP_COUNT).as.number;
}

static void write_samples(struct pprof_sink *sink)
{
	vector_for_each(sample, &sink->samples)
		profile_add_sample(&sink->profile, &(*sample)->encoded, (*sample)->values,
				   sink->sum.field.name ? SAMPLE_VALUE_COUNT : SAMPLE_SUM);
	map_free(&sink->by_key, free);
	sink->samples.count = 0;
}

static int write_event(struct sink *base, const struct event *event, struct error *err)
{
	struct pprof_sink *sink = pprof_of(base);
	struct amount sum;

	if (event->flags & (EVENT_QUIET | EVENT_INTERIM) ||
	    event->type->source->id == SOURCE_COUNTERS)
		return 0;
	sink->last_ns = MAX(sink->last_ns, event->time_ns);
	if (weight_measure(&sink->sum, event, &sum))
		add_event(sink, event, &sum);
	else
		add_gap(sink, event);
	if (sink->samples.count < MAX_HELD_SAMPLES)
		return 0;
	write_samples(sink);
	return profile_flush(&sink->profile, false, err);
}

static int begin(struct sink *base, const struct trace_info *info, struct error *err)
{
	struct pprof_sink *sink = pprof_of(base);
	const char *sum = sink->sum.field.name;

	sink->info = *info;
	profile_add_type(&sink->profile, "events", "count");
	profile_add_type(&sink->profile, "duration", "nanoseconds");
	if (sum)
		profile_add_type(&sink->profile, sum, field_is_time(sum) ? "nanoseconds" : "count");
	return output_begin(sink->profile.output, err);
}

static int flush(struct sink *sink, struct error *err)
{
	return 0;
}

static void add_comment(struct profile *profile, char *text)
{
	profile_set(profile, PROFILE_COMMENT, profile_string(profile, text));
	free(text);
}

static int end(struct sink *base, const struct totals *totals, struct error *err)
{
	struct pprof_sink *sink = pprof_of(base);
	struct profile *profile = &sink->profile;
	const char *sum = sink->sum.field.name;
	bool shows_time =
		sink->sums_duration || (sink->total_duration_ns && !sink->has_counted_events);

	write_samples(sink);
	profile_set(profile, PROFILE_DEFAULT_TYPE,
		    profile_string(profile, sum		       ?:
						    shows_time ? "duration" :
								 "events"));
	profile_set(profile, PROFILE_TIME_NS, sink->info.start_wall_ns);
	profile_set(profile, PROFILE_DURATION_NS,
		    sink->last_ns - MIN(sink->last_ns, sink->info.start_ns));
	add_comment(profile, xasprintf("ttop %s: %s", PACKAGE_VERSION, sink->info.target));
	if (totals->lost)
		add_comment(profile, xasprintf("%" PRIu64 " events were lost. They are counted "
					       "under [lost], and are in no other sum.",
					       totals->lost));
	if (profile_flush(profile, true, err))
		return -1;
	if (sum && sink->sum.total.count && !sink->sum.numbers)
		return error_set(err,
				 "--sum: no event had a number in '%s'. The profile has their "
				 "counts and durations.",
				 sum);
	return 0;
}

static void free_sink(struct sink *base)
{
	struct pprof_sink *sink = pprof_of(base);

	vector_for_each(sample, &sink->samples)
		buffer_free(&(*sample)->encoded);
	map_free(&sink->by_key, free);
	vector_free(&sink->samples);
	vector_free(&sink->frames);
	vector_free(&sink->calls);
	for (size_t i = 0; i < ARRAY_SIZE(label_names); i++)
		field_reader_free(&sink->labels[i]);
	weight_free(&sink->sum);
	profile_free(&sink->profile);
	free(sink);
}

struct sink *pprof_sink_alloc(struct output *output, const char *sum)
{
	static const struct sink_class class = { begin, write_event, flush, end, free_sink };
	struct pprof_sink *sink = xnew(struct pprof_sink);

	sink->sink.class = &class;
	sink->sums_duration = sum && (!strcmp(sum, "duration") || !strcmp(sum, "duration_ns"));
	sink->sum = weight_of(sink->sums_duration ? NULL : sum);
	sink->sum.skips_negative = true;
	for (size_t i = 0; i < ARRAY_SIZE(label_names); i++)
		sink->labels[i] = field_reader_of(label_names[i]);
	profile_init(&sink->profile, output);
	return &sink->sink;
}
