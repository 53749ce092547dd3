#include <inttypes.h>
#include <ttop/base/escape.h>
#include <ttop/base/file.h>
#include <ttop/base/text.h>
#include <ttop/callchain/recursion.h>
#include <ttop/callchain/variables.h>
#include <ttop/engine/source.h>

#include "stream_sink.h"

#define STACK_INDENT 39
#define VARIABLE_INDENT 4
#define DEFAULT_TID_WIDTH 6

void text_format_origin(struct buffer *out, const struct event *event,
			const struct trace_info *info, int tid_width)
{
	const char *comm = event->task ? event->task->comm : "";
	size_t length = strnlen(comm, COMM_SIZE);
	unsigned int cpu = (unsigned int)MAX(event->cpu, 0);

	buffer_add_repeat(out, ' ', COMM_SIZE - length);
	escape_text(out, comm, length);
	buffer_add_char(out, ' ');
	buffer_add_fixed(out, event->task ? (uint32_t)event->task->tid : 0, 0, tid_width);
	buffer_add_text(out, cpu < 10 ? " [00" : cpu < 100 ? " [0" : " [");
	buffer_add_unsigned(out, cpu);
	buffer_add_text(out, "] ");
	trace_format_time(out, info, event->time_ns, CLOCK_STYLE_MONO);
	buffer_add_text(out, ": ");
}

void text_format_source_line(struct buffer *out, const struct location_name *name)
{
	if (!name->file)
		return;
	escape_c_string(out, path_basename(name->file));
	if (name->line)
		buffer_printf(out, ":%" PRIu32, name->line);
}

void text_format_code(struct buffer *out, const char *line, size_t length, size_t tab_width)
{
	size_t start = out->length;

	for (size_t i = 0; i < length; i++) {
		if (line[i] == '\t')
			buffer_add_repeat(out, ' ', tab_width - (out->length - start) % tab_width);
		else if (line[i] != '\r')
			buffer_add_char(out, line[i]);
	}
}

static void text_format_stack_line(struct buffer *out, const struct stack_line *line)
{
	const struct location *location = line->frame->location;

	if (line->name->symbol || location->language)
		stack_format_function(out, line);
	else
		buffer_add_hex(out, location->offset);
	if (stack_line_needs_offset(line)) {
		buffer_add_char(out, '+');
		buffer_add_hex(out, location_symbol_offset(location));
	}
	buffer_add_text(out, " (");
	escape_c_string(out, location->language	 ? language_name(location->language) :
			     line->name->inlined ? "inlined" :
			     location->object	 ? location->object :
						   "unknown");
	buffer_add_text(out, line->name->file ? ") " : ")");
	text_format_source_line(out, line->name);
}

const struct string *event_variables(const struct event *event)
{
	struct value packed =
		event->flags & EVENT_FATAL ? event_field(event, "variables") : (struct value){ 0 };

	return packed.kind == VALUE_BYTES ? packed.as.string : NULL;
}

/* Adds the variables of @line, and moves it past the frames that repeat it. */
static void add_crash_details(struct buffer *out, const struct event *event,
			      const struct trace_info *info, struct stack_line *line, size_t indent)
{
	const struct string *packed =
		info->explains || info->on_screen ? event_variables(event) : NULL;
	struct recursion recursion = recursion_after(event->stack, line);
	struct variable variable;

	for (size_t at = 0; variables_next(packed, event->stack, line, &at, &variable);) {
		buffer_add_repeat(out, ' ', indent + VARIABLE_INDENT);
		buffer_add_text(out, variable.is_argument ? "arg   " : "local ");
		variable_format(out, &variable);
		buffer_add_char(out, '\n');
	}
	if (!recursion.folded)
		return;
	buffer_add_repeat(out, ' ', indent);
	buffer_add_char(out, '[');
	recursion_format(out, event->stack, line, recursion);
	buffer_add_text(out, "]\n");
	line->next_frame += recursion.folded;
}

static void text_format_stack(struct buffer *out, const struct event *event,
			      const struct trace_info *info, size_t indent)
{
	const struct stack *stack = event->stack;

	for (struct stack_line line = { 0 }; stack_next_line(stack, &line);) {
		buffer_add_repeat(out, ' ', indent);
		text_format_stack_line(out, &line);
		buffer_add_char(out, '\n');
		if (event->flags & EVENT_FATAL)
			add_crash_details(out, event, info, &line, indent);
	}
	if (stack->end == STACK_COMPLETE)
		return;
	buffer_add_repeat(out, ' ', indent);
	buffer_printf(out, "[%s]\n", stack_end_text(stack->end));
}

void text_format_gap(struct buffer *out, const struct event *gap, uint64_t count)
{
	if (count)
		buffer_printf(out, "lost %" PRIu64 " event%s", count, plural(count));
	else
		buffer_add_text(out, "gap");
	if (gap->cpu >= 0 && count == event_value(gap, GAP_COUNT).as.number)
		buffer_printf(out, " on CPU %d", gap->cpu);
	buffer_add_text(out, " (");
	value_format(out, event_value(gap, GAP_REMEDY), false);
	buffer_add_char(out, ')');
}

static void format_head(struct buffer *out, const struct event *event,
			const struct trace_info *info)
{
	if (event->flags & EVENT_GAP) {
		buffer_add_text(out, "--- ");
		text_format_gap(out, event, event_value(event, GAP_COUNT).as.number);
		buffer_add_text(out, " ---\n");
	} else if (event->type->source->format_text) {
		event->type->source->format_text(out, event, info);
	} else {
		text_format_origin(out, event, info, DEFAULT_TID_WIDTH);
		event_format_summary(out, event);
		buffer_add_char(out, '\n');
	}
}

/* Without callchains an event may still have a frame, to name its instruction. */
static bool shows_stack(const struct event *event, const struct trace_info *info)
{
	return event->stack && (info->callchains || event->flags & EVENT_FATAL);
}

static size_t stack_indent(const struct event *event)
{
	return event->type->source->stack_indent ?: STACK_INDENT;
}

void text_format_event(struct buffer *out, const struct event *event, const struct trace_info *info)
{
	format_head(out, event, info);
	if (event->stack && event->type->source->format_stack)
		event->type->source->format_stack(out, event, info);
	else if (shows_stack(event, info))
		text_format_stack(out, event, info, stack_indent(event));
}

static int begin(struct sink *sink, const struct trace_info *info, struct error *err)
{
	stream_sink_of(sink)->info = *info;
	return 0;
}

static int write_event(struct sink *base, const struct event *event, struct error *err)
{
	struct stream_sink *sink = stream_sink_of(base);
	struct buffer *out = &sink->output->pending;

	if (event->flags & EVENT_QUIET)
		return 0;
	if (!shows_stack(event, &sink->info) || event->type->source->format_stack ||
	    event->flags & EVENT_FATAL) {
		text_format_event(out, event, &sink->info);
		return output_spill(sink->output, err);
	}
	format_head(out, event, &sink->info);

	uint64_t key = event->stack->code_hash + stack_indent(event);

	if (!stream_sink_recall(sink, key)) {
		size_t start = out->length;

		text_format_stack(out, event, &sink->info, stack_indent(event));
		stream_sink_remember(sink, key, start);
	}
	return output_spill(sink->output, err);
}

static int end(struct sink *sink, const struct totals *totals, struct error *err)
{
	return stream_sink_flush(sink, err);
}

struct sink *text_sink_alloc(struct output *output)
{
	static const struct sink_class class = { begin, write_event, stream_sink_flush, end,
						 stream_sink_free };

	return stream_sink_alloc(&class, output);
}
