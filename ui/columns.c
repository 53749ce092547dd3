#include "columns.h"

#include <ttop/base/file.h>

static void format_caller(struct text *out, enum style style, const struct event *event)
{
	struct buffer words = { 0 };
	struct stack_line line;

	if (!event_call_site(event, &line))
		return;
	stack_format_short_function(&words, &line);
	text_take(out, line.name->symbol ? style : STYLE_DIM, &words);
	if (!line.name->file)
		return;
	buffer_add_char(&words, ' ');
	text_format_source_line(&words, line.name);
	text_take(out, STYLE_DIM, &words);
}

static void format_thread(struct text *out, enum style style, const struct event *event)
{
	if (!event->task)
		return;
	text_add_outside(out, style, event->task->comm);
	text_printf(out, STYLE_DIM, "/%d", event->task->tid);
}

void column_format_container(struct text *out, const struct event *event)
{
	struct buffer words = { 0 };
	struct container container;

	if (!task_container(event->task, &container))
		return;
	container_format_brief(&words, &container);
	text_add_outside(out, STYLE_PLAIN, buffer_text(&words));
	buffer_free(&words);
}

void column_format_cgroup(struct text *out, const struct event *event)
{
	if (event->task && event->task->cgroup && !event->task->containers)
		text_add_outside(out, STYLE_DIM, path_basename(event->task->cgroup->text));
}

void column_format(const struct event_column *column, const struct event *event, struct text *out)
{
	if (column->format) {
		column->format(out, event);
		return;
	}
	if (!column->field)
		return;

	struct field_reader reader = field_reader_of(column->field);

	if (reader.kind == KIND_CALLER)
		format_caller(out, column->style, event);
	else if (reader.kind == KIND_THREAD && !column->shows_key)
		format_thread(out, column->style, event);
	else if (reader.kind == KIND_VALUE && !column->shows_key)
		text_add_value(
			out, column->style,
			event_shown_value(event, event_type_field(event->type, column->field)));
	else
		text_add_value(out, column->style, field_read_shown(&reader, event));
	field_reader_free(&reader);
}

size_t columns_count(const struct event_column *columns, size_t limit)
{
	size_t count = 0;

	while (columns && count < limit && columns[count].column.title)
		count++;
	return count;
}

size_t grouping_list_keys(const struct grouping *grouping, const char *keys[MAX_GROUP_KEYS])
{
	size_t count = columns_count(grouping->keys, MAX_GROUP_KEYS);

	for (size_t i = 0; i < count; i++)
		keys[i] = grouping->keys[i].field;
	if (grouping->hidden_key && count < MAX_GROUP_KEYS)
		keys[count++] = grouping->hidden_key;
	return count;
}

void grouping_format_filter(const struct grouping *grouping, const struct event *event,
			    struct buffer *out)
{
	const char *keys[MAX_GROUP_KEYS];

	for (size_t i = 0, count = grouping_list_keys(grouping, keys); i < count; i++)
		field_format_test(out, keys[i], event);
}

static bool names_socket(struct value value)
{
	return value_is_string(value) && strstr(value_text(value), "socket:[");
}

static bool slot_repeats(const struct event *earlier, const struct event *later, size_t slot)
{
	struct value a = event_value(earlier, slot), b = event_value(later, slot);

	if (a.kind == b.kind && (a.kind == VALUE_NONE || value_hash(a) == value_hash(b)))
		return true;
	/* Each retry of a connection has a new socket; it is the address that matters. */
	return slot != later->type->role_slots[ROLE_SUBJECT] && names_socket(a) && names_socket(b);
}

bool event_repeats(const struct event *earlier, const struct event *later)
{
	const struct event_type *type = later->type;

	if (earlier->type != type || earlier->flags != later->flags || !earlier->task ||
	    !later->task || later->flags & EVENT_FATAL ||
	    earlier->task->shared.hash != later->task->shared.hash ||
	    (earlier->stack ? earlier->stack->code_hash : 0) !=
		    (later->stack ? later->stack->code_hash : 0))
		return false;
	for (const struct field *field = type->fields; field < type->fields + type->field_count;
	     field++) {
		if (!(field->flags & FIELD_VARIES) && !slot_repeats(earlier, later, field->slot))
			return false;
	}
	return true;
}

void text_add_sum(struct text *text, enum style style, const struct weight *weight, __int128 sum)
{
	struct buffer words = { 0 };

	weight_format(&words, weight, sum, true);
	text_take(text, style, &words);
}

void text_add_time(struct text *text, enum style style, const struct trace_info *info,
		   uint64_t time_ns, bool coarse)
{
	struct buffer words = { 0 };

	trace_format_time(&words, info, time_ns, CLOCK_STYLE_WALL);
	if (coarse)
		words.length = strcspn(buffer_text(&words), ".");
	else if (info->clock != CLOCK_STYLE_RELATIVE)
		words.length -= strlen("000");
	text_take(text, style, &words);
}
