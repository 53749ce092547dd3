/* Calls as text, in the manner of the kernel's own trace file. */
#include "private.h"

#include <ttop/base/escape.h>
#include <ttop/base/file.h>
#include <ttop/base/units.h>
#include <ttop/event/trace_info.h>

#define COMM_WIDTH 16
#define DURATION_WIDTH 12

static void format_name(struct buffer *out, const struct event *event)
{
	escape_c_string(out, event->type->name ? event->type->name : "?");
}

static void format_head(struct buffer *out, const struct event *event,
			const struct trace_info *info)
{
	const char *comm = event->task && event->task->comm[0] ? event->task->comm : "<...>";

	buffer_add_repeat(out, ' ', COMM_WIDTH - strnlen(comm, COMM_WIDTH));
	escape_c_string(out, comm);
	buffer_printf(out, "-%-5d [%03d]  ", event->task ? event->task->tid : 0, event->cpu);
	trace_format_time(out, info, event->time_ns, CLOCK_STYLE_MONO);
	buffer_add_text(out, ": ");
}

static void format_graph(struct buffer *out, const struct graph_calls *calls)
{
	vector_for_each(call, calls) {
		buffer_add_fixed(out, call->duration_ns, 3, DURATION_WIDTH);
		buffer_add_text(out, " us |");
		buffer_add_repeat(out, ' ', 2 * (size_t)call->depth);
		escape_c_string(out, call->name);
		buffer_add_text(out, call->returned ? " = " : "");
		escape_c_string(out, call->returned ?: "");
		buffer_add_char(out, '\n');
	}
	if (calls->omitted)
		buffer_printf(out, "%*s    |  ... and %llu more calls\n", DURATION_WIDTH, "",
			      (unsigned long long)calls->omitted);
}

void functions_format_summary(struct buffer *out, const struct event *event)
{
	struct value parent = event_role(event, ROLE_SUBJECT);
	struct value duration = event_role(event, ROLE_DURATION);
	struct value returned = event_value(event, SLOT_RETURNED);

	format_name(out, event);
	if (parent.kind != VALUE_NONE) {
		buffer_add_text(out, " <-");
		value_format(out, parent, false);
	}
	if (returned.kind != VALUE_NONE) {
		buffer_add_text(out, " = ");
		value_format(out, returned, false);
	}
	if (duration.kind == VALUE_DURATION) {
		buffer_add_text(out, " took ");
		format_duration(out, duration.as.number);
	}
}

void functions_format_text(struct buffer *out, const struct event *event,
			   const struct trace_info *info)
{
	struct graph_calls calls = { 0 };

	format_head(out, event, info);
	functions_format_summary(out, event);
	buffer_add_char(out, '\n');
	if (function_event_calls(event, &calls))
		format_graph(out, &calls);
	vector_free(&calls);
}

static void format_frame(struct buffer *out, const struct stack_line *line)
{
	const char *object = line->frame->location->object;

	buffer_add_text(out, " => ");
	if (line->name->symbol)
		escape_c_string(out, line->name->symbol);
	else
		buffer_add_hex(out, line->frame->address);
	if (line->name->inlined)
		buffer_add_text(out, " (inlined)");
	if (object && strcmp(object, "[kernel]")) {
		buffer_add_char(out, ' ');
		escape_c_string(out, object);
	}
	if (line->name->file) {
		buffer_add_char(out, ' ');
		escape_c_string(out, path_basename(line->name->file));
		buffer_printf(out, ":%u", line->name->line);
	}
	buffer_add_char(out, '\n');
}

void functions_format_stack(struct buffer *out, const struct event *event,
			    const struct trace_info *info)
{
	const struct stack *stack = event->stack;

	if (!stack || event_role(event, ROLE_DURATION).kind != VALUE_NONE)
		return;
	format_head(out, event, info);
	buffer_add_text(out, "<stack trace>\n");
	for (struct stack_line line = { 0 }; stack_next_line(stack, &line);)
		format_frame(out, &line);
	if (stack->end != STACK_KERNEL_ONLY && stack->end != STACK_COMPLETE)
		buffer_printf(out, " ... %s\n", stack_end_text(stack->end));
}
