#include <inttypes.h>
#include <ttop/base/escape.h>
#include <ttop/engine/source.h>
#include <ttop/process/task.h>

#include "stream_sink.h"

/* One JSON object being written. Each member ends with a comma, which closing takes back. */
struct line {
	struct buffer *out;
	bool escaped; /* one of its strings was not UTF-8 */
};

static void add_bytes(struct line *line, const char *bytes, size_t length)
{
	line->escaped |= escape_json(line->out, bytes, length);
}

static void add_key(struct line *line, const char *key)
{
	add_bytes(line, key, strlen(key));
	buffer_add_char(line->out, ':');
}

static void close_with(struct line *line, const char *ending)
{
	line->out->length -= line->out->data[line->out->length - 1] == ',';
	buffer_add_text(line->out, ending);
}

static void add_value(struct line *line, struct value value)
{
	struct buffer *out = line->out;
	const struct string *string = value.as.string;

	switch (value.kind) {
	case VALUE_SIGNED:
	case VALUE_BOOL:
		value_format(out, value, false);
		break;
	case VALUE_UNSIGNED:
	case VALUE_DURATION:
		buffer_add_unsigned(out, value.as.number);
		break;
	case VALUE_HEX:
		buffer_add_char(out, '"');
		buffer_add_hex(out, value.as.number);
		buffer_add_char(out, '"');
		break;
	case VALUE_TEXT:
	case VALUE_STRING:
		add_bytes(line, string->text, string->length);
		break;
	case VALUE_LABELLED:
		buffer_add_signed(out, strtoll(string->text, NULL, 10));
		break;
	case VALUE_LIST:
		buffer_add_char(out, '[');
		for (size_t at = 0; at < string->length; at += strlen(string->text + at) + 1) {
			add_bytes(line, string->text + at, strlen(string->text + at));
			buffer_add_char(out, ',');
		}
		close_with(line, "]");
		break;
	default:
		buffer_add_text(out, "null");
	}
	buffer_add_char(out, ',');
}

static void add_number(struct line *line, const char *key, enum value_kind kind, uint64_t number)
{
	add_key(line, key);
	add_value(line, value_number(kind, number));
}

static void add_text(struct line *line, const char *key, const char *text)
{
	add_key(line, key);
	if (text)
		add_bytes(line, text, strlen(text));
	buffer_add_text(line->out, text ? "," : "null,");
}

static struct line begin_line(struct output *output, const char *type)
{
	struct line line = { &output->pending };

	buffer_add_char(line.out, '{');
	add_text(&line, "type", type);
	return line;
}

static int end_line(struct line *line, struct output *output, struct error *err)
{
	if (line->escaped)
		add_number(line, "escaped", VALUE_BOOL, true);
	close_with(line, "}\n");
	return output_spill(output, err);
}

static void add_processes(struct line *line, const struct string *list)
{
	buffer_add_char(line->out, '[');
	for (const char *at = list->text; at < list->text + list->length; at += strlen(at) + 1) {
		char *comm;

		buffer_add_char(line->out, '{');
		add_number(line, "pid", VALUE_SIGNED, strtoll(at, &comm, 10));
		add_text(line, "comm", comm + (*comm == ' '));
		close_with(line, "},");
	}
	close_with(line, "],");
}

static void add_fields(struct line *line, const struct event *event)
{
	const struct event_type *type = event->type;
	const char *group = NULL;
	bool has_args = false;

	for (const struct field *field = type->fields; field < type->fields + type->field_count;
	     field++) {
		struct value value = event_value(event, field->slot);
		bool omitted_if_absent = field->flags & FIELD_OPTIONAL || field->group;

		if (field->flags & FIELD_INTERNAL || value.kind == VALUE_BYTES ||
		    (value.kind == VALUE_NONE ? omitted_if_absent :
						field->flags & FIELD_NULL_GROUP))
			continue;
		if (group && (!field->group || strcmp(group, field->group))) {
			close_with(line, "},");
			group = NULL;
		}
		if (field->group && !group) {
			group = field->group;
			has_args |= !strcmp(group, "args");
			add_key(line, group);
			buffer_add_char(line->out, '{');
		}
		add_key(line, field->name);
		if (field->flags & FIELD_PROCESSES && value.kind == VALUE_LIST)
			add_processes(line, value.as.string);
		else
			add_value(line, value);
	}
	if (group)
		close_with(line, "},");
	if (!has_args && type->source->kind_with_args &&
	    !strcmp(type->kind, type->source->kind_with_args))
		buffer_add_text(line->out, "\"args\":{},");
}

static void add_stack(struct line *line, const struct stack *stack)
{
	buffer_add_text(line->out, "\"stack\":[");
	for (struct stack_line at = { 0 }; stack_next_line(stack, &at);) {
		buffer_add_char(line->out, '{');
		add_number(line, "addr", VALUE_HEX, at.frame->address);
		add_text(line, "symbol", at.name->symbol);
		add_text(line, "object", at.frame->location->object);
		add_text(line, "file", at.name->file);
		add_number(line, "line", at.name->line ? VALUE_UNSIGNED : VALUE_NONE,
			   at.name->line);
		add_number(line, "inlined", VALUE_BOOL, at.name->inlined);
		add_number(line, "kernel", VALUE_BOOL, at.frame->location->kernel);
		close_with(line, "},");
	}
	close_with(line, "],");
	add_text(line, "stack_end", stack_end_name(stack->end));
}

static void add_remembered_stack(struct stream_sink *sink, struct line *line,
				 const struct stack *stack)
{
	struct line part = { line->out };
	size_t start = line->out->length;

	if (stream_sink_recall(sink, stack->shared.hash))
		return;
	add_stack(&part, stack);
	line->escaped |= part.escaped;
	if (!part.escaped)
		stream_sink_remember(sink, stack->shared.hash, start);
}

static int begin(struct sink *base, const struct trace_info *info, struct error *err)
{
	struct stream_sink *sink = stream_sink_of(base);
	struct line line = begin_line(sink->output, "start");

	sink->info = *info;
	add_text(&line, "version", info->version);
	add_text(&line, "host", info->host);
	add_text(&line, "kernel", info->kernel);
	add_number(&line, "wall_ns", VALUE_UNSIGNED, info->start_wall_ns);
	add_number(&line, "time_ns", VALUE_UNSIGNED, info->start_ns);
	return end_line(&line, sink->output, err);
}

/* Without an @example, it stands for the groups that were dropped. */
static void add_lost_call(struct line *line, const struct event *example, uint64_t count)
{
	const struct task *task =
		example && example->task && example->task->pid ? example->task : NULL;

	buffer_add_char(line->out, '{');
	add_number(line, "pid", task ? VALUE_SIGNED : VALUE_NONE, task ? task->pid : 0);
	add_text(line, "comm", task ? task->comm : NULL);
	add_text(line, "name", example ? example->type->name : NULL);
	add_text(line, "errno", example ? value_text(event_role(example, ROLE_ERRNO)) : NULL);
	add_number(line, "count", VALUE_UNSIGNED, count);
	close_with(line, "},");
}

static void add_lost_calls(struct line *line, struct groups *groups)
{
	if (!groups->all.count)
		return;
	groups_sort(groups);
	buffer_add_text(line->out, "\"lost_calls\":[");
	vector_for_each(group, &groups->all)
		add_lost_call(line, (*group)->example, (*group)->amount.count);
	if (groups->dropped)
		add_lost_call(line, NULL, groups->of_dropped.count);
	close_with(line, "],");
}

static int write_event(struct sink *base, const struct event *event, struct error *err)
{
	if (event->flags & EVENT_LOST_ROWS)
		groups_add(&stream_sink_of(base)->lost_rows, event);
	if (event->flags & EVENT_QUIET)
		return 0;

	struct stream_sink *sink = stream_sink_of(base);
	struct line line = begin_line(sink->output, event->type->kind);
	const struct task *task = event->task;

	add_number(&line, "time_ns", VALUE_UNSIGNED, event->time_ns);
	add_number(&line, "cpu", event->cpu < 0 ? VALUE_NONE : VALUE_SIGNED, event->cpu);
	if (!(event->flags & EVENT_GAP)) {
		add_number(&line, "pid", task ? VALUE_SIGNED : VALUE_NONE, task ? task->pid : 0);
		add_number(&line, "tid", task ? VALUE_SIGNED : VALUE_NONE, task ? task->tid : 0);
		add_text(&line, "comm", task ? task->comm : NULL);
	}
	if (event->type->name)
		add_text(&line, "name", event->type->name);
	add_fields(&line, event);
	if (event->stack && (sink->info.callchains || event->flags & EVENT_FATAL))
		add_remembered_stack(sink, &line, event->stack);
	return end_line(&line, sink->output, err);
}

static int end(struct sink *base, const struct totals *totals, struct error *err)
{
	struct output *output = stream_sink_of(base)->output;
	struct line line = begin_line(output, "summary");

	add_number(&line, "seen", VALUE_UNSIGNED, totals_seen(totals));
	add_number(&line, "delivered", VALUE_UNSIGNED, totals->delivered);
	add_number(&line, "filtered", VALUE_UNSIGNED, totals->filtered);
	add_number(&line, "lost", VALUE_UNSIGNED, totals->lost);
	add_number(&line, "without_stack", VALUE_UNSIGNED, totals->without_stack);
	add_lost_calls(&line, &stream_sink_of(base)->lost_rows);
	return end_line(&line, output, err) ? -1 : output_flush(output, err);
}

struct sink *json_sink_alloc(struct output *output)
{
	static const struct sink_class class = { begin, write_event, stream_sink_flush, end,
						 stream_sink_free };

	return stream_sink_alloc(&class, output);
}
