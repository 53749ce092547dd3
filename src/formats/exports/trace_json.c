/*
 * Events in the Trace Event format. Few viewers read that format's own stacks, so a slice's callers
 * are slices around it, which all of them draw as a flame chart.
 */
#include <ttop/base/escape.h>
#include <ttop/base/file.h>
#include <ttop/base/hash.h>
#include <ttop/base/map.h>
#include <ttop/base/units.h>
#include <ttop/formats/exports.h>
#include <ttop/process/task.h>
#include <ttop/sources/functions.h>
#include <ttop/sources/time.h>

#include "src/formats/json_line.h"
#include "timeline.h"

#define MAX_HELD_SLICES 200000
/* Neighbours that are closer than this, or than one sample, share the callers that both have. */
#define LONGEST_BRIDGE (NS_PER_MS / TICK_NS)

struct track {
	const struct task *task; /* a reference to the latest */
	struct slices slices;
};

/* A caller whose slice has begun. */
struct open_frame {
	struct stack_line line;
	uint64_t hash, start;
};

struct trace_sink {
	struct sink sink;
	struct output *output;
	struct json_line json;
	struct map tracks, named_processes;
	size_t held;
	VECTOR(struct stack_line) lines;
	VECTOR(struct open_frame) open;
	struct graph_calls calls;
	struct buffer text;
};

static struct trace_sink *trace_of(struct sink *sink)
{
	return container_of(sink, struct trace_sink, sink);
}

static void add_microseconds(struct trace_sink *sink, const char *key, uint64_t ticks)
{
	json_add_key(&sink->json, key);
	buffer_add_fixed(sink->json.out, ticks * TICK_NS, 3, 0);
	buffer_add_char(sink->json.out, ',');
}

/* Takes the text that was just made. */
static void add_made_text(struct trace_sink *sink, const char *key)
{
	json_add_text(&sink->json, key, buffer_text(&sink->text));
	buffer_clear(&sink->text);
}

/* The entry's name is the text that was just made. */
static void begin_entry(struct trace_sink *sink, const char *phase, const char *category,
			const struct task *task, uint64_t time)
{
	struct json_line *json = &sink->json;

	buffer_add_text(json->out, ",\n{");
	add_made_text(sink, "name");
	json_add_text(json, "cat", category);
	json_add_text(json, "ph", phase);
	json_add_number(json, "pid", VALUE_SIGNED, task ? task->pid : 0);
	json_add_number(json, "tid", VALUE_SIGNED, task ? task->tid : 0);
	add_microseconds(sink, "ts", time);
}

static void begin_slice(struct trace_sink *sink, const char *category, const struct task *task,
			uint64_t start, uint64_t end)
{
	begin_entry(sink, "X", category, task, start);
	add_microseconds(sink, "dur", end - start);
}

static void begin_arguments(struct trace_sink *sink)
{
	buffer_add_text(sink->json.out, "\"args\":{");
}

static void format_name(struct buffer *out, const struct event *event)
{
	if (event->flags & EVENT_GAP)
		text_format_gap(out, event, event_value(event, GAP_COUNT).as.number);
	else
		escape_c_string(out, event->type->name ?: event->type->kind);
}

static void format_stack(struct buffer *out, const struct stack *stack)
{
	for (struct stack_line line = { 0 }; stack_next_line(stack, &line);) {
		buffer_add_text(out, out->length ? " < " : "");
		stack_format_function(out, &line);
		buffer_add_text(out, line.name->file ? " " : "");
		text_format_source_line(out, line.name);
	}
	if (stack->end != STACK_COMPLETE)
		buffer_printf(out, " [%s]", stack_end_name(stack->end));
}

static void end_with_fields(struct trace_sink *sink, const struct event *event)
{
	begin_arguments(sink);
	json_add_fields(&sink->json, event);
	if (event->cpu >= 0)
		json_add_number(&sink->json, "cpu", VALUE_SIGNED, event->cpu);
	if (event->stack) {
		format_stack(&sink->text, event->stack);
		add_made_text(sink, "stack");
	}
	json_close_with(&sink->json, "}}");
}

static void write_instant(struct trace_sink *sink, const struct event *event)
{
	format_name(&sink->text, event);
	begin_entry(sink, "i", event->type->kind, event->task, event->time_ns / TICK_NS);
	json_add_text(&sink->json, "s", event->task ? "t" : "g");
	end_with_fields(sink, event);
}

static void write_counter(struct trace_sink *sink, const struct event *event)
{
	struct value value = event_field(event, "value");

	if (value.kind != VALUE_UNSIGNED)
		return;
	format_name(&sink->text, event);
	if (event->task)
		buffer_printf(&sink->text, " of thread %d", event->task->tid);
	if (event->cpu >= 0)
		buffer_printf(&sink->text, " on CPU %d", event->cpu);
	begin_entry(sink, "C", event->type->kind, event->task, event->time_ns / TICK_NS);
	begin_arguments(sink);
	json_add_number(&sink->json, "value", value.kind, value.as.number);
	json_close_with(&sink->json, "}}");
}

/* A graph has the length of each call but not its start, so callees stand side by side. */
static void write_callees(struct trace_sink *sink, const struct slice *root)
{
	VECTOR(struct slice) room = { 0 }; /* what is left of each open call */

	function_event_calls(root->event, &sink->calls);
	vector_push(&room, *root);
	vector_for_each(call, &sink->calls) {
		room.count = CLAMP(call->depth, 1, room.count);

		struct slice *caller = &room.items[room.count - 1];
		uint64_t length = MIN(call->duration_ns / TICK_NS, caller->end - caller->start);
		struct slice callee = { caller->start, caller->start + length };

		caller->start = callee.end;
		vector_push(&room, callee);
		if (!length)
			continue;
		escape_c_string(&sink->text, call->name);
		begin_slice(sink, "callee", root->event->task, callee.start, callee.end);
		json_close_with(&sink->json, "}");
	}
	vector_free(&room);
}

/* The file tells a function from the syscall of the same name. */
static void format_frame(struct buffer *out, const struct stack_line *line)
{
	const char *file = line->name->file ?: line->frame->location->object;

	stack_format_function(out, line);
	if (!file || !line->name->symbol)
		return;
	buffer_add_text(out, " (");
	escape_c_string(out, path_basename(file));
	buffer_add_char(out, ')');
}

static uint64_t function_hash(const struct stack_line *line)
{
	const struct location *location = line->frame->location;

	return hash_add(hash_text(line->name->file ?: location->object),
			line->name->symbol ? hash_text(line->name->symbol) :
					     location_function_offset(location));
}

static size_t count_shared_frames(struct trace_sink *sink, size_t limit)
{
	size_t shared = 0;

	while (shared < MIN(limit, sink->lines.count) &&
	       sink->open.items[shared].hash ==
		       function_hash(&sink->lines.items[sink->lines.count - 1 - shared]))
		shared++;
	return shared;
}

static bool is_bridged(const struct slice *earlier, const struct slice *later)
{
	uint64_t sample_ns =
		later->is_estimate ? event_role(later->event, ROLE_DURATION).as.number : 0;

	return later->start - earlier->end <= LONGEST_BRIDGE + sample_ns / TICK_NS;
}

/* Ends the open frames from @depth on where the slice @last does, the outermost first. */
static void close_frames(struct trace_sink *sink, size_t depth, const struct slice *last)
{
	for (size_t i = depth; i < sink->open.count; i++) {
		format_frame(&sink->text, &sink->open.items[i].line);
		begin_slice(sink, "frame", last->event->task, sink->open.items[i].start, last->end);
		json_close_with(&sink->json, "}");
	}
	sink->open.count = depth;
}

/* Goes from the callers of @last, which may be NULL, to those of @next. */
static void change_frames(struct trace_sink *sink, const struct slice *last,
			  const struct slice *next)
{
	sink->lines.count = 0;
	for (struct stack_line line = { 0 }; stack_next_line(next->event->stack, &line);)
		vector_push(&sink->lines, line);
	if (last)
		close_frames(
			sink,
			count_shared_frames(sink, is_bridged(last, next) ? sink->open.count : 0),
			last);
	for (size_t i = sink->lines.count - sink->open.count; i-- > 0;)
		vector_push(&sink->open, (struct open_frame){ sink->lines.items[i],
							      function_hash(&sink->lines.items[i]),
							      next->start });
}

static void write_slice(struct trace_sink *sink, const struct slice *slice)
{
	const struct event *event = slice->event;

	format_name(&sink->text, event);
	begin_slice(sink, event->type->kind, event->task, slice->start, slice->end);
	end_with_fields(sink, event);
	if (event->type->source->id == SOURCE_FUNCTIONS)
		write_callees(sink, slice);
}

static void drop_slices(struct track *track)
{
	vector_for_each(slice, &track->slices)
		event_free(slice->event);
	vector_free(&track->slices);
}

/* Viewers nest slices of equal extent in the order of the file, so callers are written first. */
static int write_track(struct trace_sink *sink, struct track *track, struct error *err)
{
	if (!track->slices.count)
		return 0;
	slices_arrange(&track->slices);

	const struct slice *slice = track->slices.items, *end = slice + track->slices.count;

	change_frames(sink, NULL, slice);
	while (slice < end) {
		const struct slice *next = slice + 1;

		while (next < end && next->depth)
			next++;
		if (next < end)
			change_frames(sink, slice, next);
		else
			close_frames(sink, 0, slice);
		for (; slice < next; slice++) {
			write_slice(sink, slice);
			if (output_spill(sink->output, err))
				return -1;
		}
	}
	drop_slices(track);
	return 0;
}

static void write_name(struct trace_sink *sink, const char *kind, const struct task *task)
{
	buffer_add_text(&sink->text, kind);
	begin_entry(sink, "M", "__metadata", task, 0);
	begin_arguments(sink);
	escape_c_string(&sink->text, task->comm);
	if (!strcmp(kind, "process_name"))
		task_format_container(&sink->text, " in ", task);
	add_made_text(sink, "name");
	json_close_with(&sink->json, "}}");
}

static int write_tracks(struct trace_sink *sink, struct error *err)
{
	sink->held = 0;
	map_for_each(entry, &sink->tracks)
		if (write_track(sink, entry->value, err))
			return -1;
	return 0;
}

static struct track *track_of(struct trace_sink *sink, const struct task *task)
{
	uint64_t key = (uint64_t)task->pid << 32 | (uint32_t)task->tid;
	struct track *track = map_get(&sink->tracks, key);

	if (!track) {
		track = xnew(struct track);
		map_put(&sink->tracks, key, track);
	}
	if (track->task != task) {
		shared_put(track->task);
		track->task = shared_get(task);
	}
	return track;
}

static bool is_estimate(const struct event *event)
{
	return event->type->source->id == SOURCE_TIME &&
	       (time_is_sample(event) || event_value(event, WAIT_COUNT).kind != VALUE_NONE);
}

static int write_event(struct sink *base, const struct event *event, struct error *err)
{
	struct trace_sink *sink = trace_of(base);
	struct value duration = event_role(event, ROLE_DURATION);

	if (event->flags & (EVENT_QUIET | EVENT_INTERIM))
		return 0;

	struct track *track = event->task ? track_of(sink, event->task) : NULL;

	if (event->type->source->id == SOURCE_COUNTERS && !(event->flags & EVENT_GAP)) {
		write_counter(sink, event);
	} else if (track && duration.kind == VALUE_DURATION) {
		slices_add(&track->slices, event->time_ns, duration.as.number, is_estimate(event),
			   event_copy(event));
		sink->held++;
	} else {
		write_instant(sink, event);
	}
	return sink->held < MAX_HELD_SLICES ? output_spill(sink->output, err) :
					      write_tracks(sink, err);
}

static int begin(struct sink *base, const struct trace_info *info, struct error *err)
{
	struct trace_sink *sink = trace_of(base);
	struct json_line *json = &sink->json;

	buffer_add_text(json->out, "{\"displayTimeUnit\":\"ns\",\"otherData\":{");
	json_add_text(json, "version", PACKAGE_STRING);
	json_add_text(json, "host", info->host);
	json_add_text(json, "kernel", info->kernel);
	json_add_text(json, "target", info->target);
	json_close_with(json, "},\"traceEvents\":[\n{\"name\":\"process_name\",\"ph\":\"M\","
			      "\"pid\":0,\"tid\":0,\"ts\":0,\"args\":{\"name\":\"system\"}}");
	return output_begin(sink->output, err);
}

static int flush(struct sink *sink, struct error *err)
{
	return 0;
}

/* A process has the name of its main thread, if that had an event. */
static void write_names(struct trace_sink *sink, bool of_main_threads)
{
	map_for_each(entry, &sink->tracks) {
		const struct task *task = ((struct track *)entry->value)->task;

		if ((task->pid == task->tid) != of_main_threads)
			continue;
		write_name(sink, "thread_name", task);
		if (task->pid && !map_put(&sink->named_processes, (uint32_t)task->pid, sink))
			write_name(sink, "process_name", task);
	}
}

static int end(struct sink *base, const struct totals *totals, struct error *err)
{
	struct trace_sink *sink = trace_of(base);

	if (write_tracks(sink, err))
		return -1;
	write_names(sink, true);
	write_names(sink, false);
	buffer_add_text(sink->json.out, "\n]}\n");
	return output_flush(sink->output, err);
}

static void free_track(void *value)
{
	struct track *track = value;

	drop_slices(track);
	shared_put(track->task);
	free(track);
}

static void free_sink(struct sink *base)
{
	struct trace_sink *sink = trace_of(base);

	map_free(&sink->tracks, free_track);
	map_free(&sink->named_processes, NULL);
	vector_free(&sink->lines);
	vector_free(&sink->open);
	vector_free(&sink->calls);
	buffer_free(&sink->text);
	free(sink);
}

struct sink *trace_json_sink_alloc(struct output *output)
{
	static const struct sink_class class = { begin, write_event, flush, end, free_sink };
	struct trace_sink *sink = xnew(struct trace_sink);

	sink->sink.class = &class;
	sink->output = output;
	sink->json.out = &output->pending;
	return &sink->sink;
}
