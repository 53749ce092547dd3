#include "json_line.h"

#include <stdlib.h>
#include <ttop/base/escape.h>
#include <ttop/callchain/variables.h>
#include <ttop/event/source_class.h>
#include <ttop/process/task.h>

static void add_bytes(struct json_line *line, const char *bytes, size_t length)
{
	line->escaped |= escape_json(line->out, bytes, length);
}

void json_add_key(struct json_line *line, const char *key)
{
	add_bytes(line, key, strlen(key));
	buffer_add_char(line->out, ':');
}

void json_close_with(struct json_line *line, const char *ending)
{
	line->out->length -= line->out->data[line->out->length - 1] == ',';
	buffer_add_text(line->out, ending);
}

void json_add_value(struct json_line *line, struct value value)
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
		json_close_with(line, "]");
		break;
	default:
		buffer_add_text(out, "null");
	}
	buffer_add_char(out, ',');
}

void json_add_number(struct json_line *line, const char *key, enum value_kind kind, uint64_t number)
{
	json_add_key(line, key);
	json_add_value(line, value_number(kind, number));
}

void json_add_text(struct json_line *line, const char *key, const char *text)
{
	json_add_key(line, key);
	if (text)
		add_bytes(line, text, strlen(text));
	buffer_add_text(line->out, text ? "," : "null,");
}

static void add_processes(struct json_line *line, const struct string *list)
{
	buffer_add_char(line->out, '[');
	for (const char *at = list->text; at < list->text + list->length; at += strlen(at) + 1) {
		char *comm;

		buffer_add_char(line->out, '{');
		json_add_number(line, "pid", VALUE_SIGNED, strtoll(at, &comm, 10));
		json_add_text(line, "comm", comm + (*comm == ' '));
		json_close_with(line, "},");
	}
	json_close_with(line, "],");
}

void json_add_fields(struct json_line *line, const struct event *event)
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
			json_close_with(line, "},");
			group = NULL;
		}
		if (field->group && !group) {
			group = field->group;
			has_args |= !strcmp(group, "args");
			json_add_key(line, group);
			buffer_add_char(line->out, '{');
		}
		json_add_key(line, field->name);
		if (field->flags & FIELD_PROCESSES && value.kind == VALUE_LIST)
			add_processes(line, value.as.string);
		else
			json_add_value(line, value);
	}
	if (group)
		json_close_with(line, "},");
	if (!has_args && type->source->kind_with_args &&
	    !strcmp(type->kind, type->source->kind_with_args))
		buffer_add_text(line->out, "\"args\":{},");
}

void json_add_container(struct json_line *line, const struct task *task)
{
	struct buffer name = { 0 };
	struct container container;

	if (!task_container(task, &container))
		return;
	container_format_name(&name, &container);
	json_add_text(line, "container", buffer_text(&name));
	json_add_text(line, "container_id", *container.id ? container.id : NULL);
	buffer_free(&name);
	if (!*container.pod && !*container.pod_id)
		return;
	json_add_text(line, "pod", *container.pod ? container.pod : container.pod_id);
	json_add_text(line, "pod_namespace",
		      *container.pod_namespace ? container.pod_namespace : NULL);
}

struct json_line json_begin_line(struct output *output, const char *type)
{
	struct json_line line = { &output->pending };

	buffer_add_char(line.out, '{');
	json_add_text(&line, "type", type);
	return line;
}

int json_end_line(struct json_line *line, struct output *output, struct error *err)
{
	if (line->escaped)
		json_add_number(line, "escaped", VALUE_BOOL, true);
	json_close_with(line, "}\n");
	return output_spill(output, err);
}

static void add_variables(struct json_line *line, const struct stack *stack,
			  const struct stack_line *frame, const struct string *packed)
{
	struct variable variable;

	buffer_add_text(line->out, "\"variables\":[");
	for (size_t at = 0; variables_next(packed, stack, frame, &at, &variable);) {
		buffer_add_char(line->out, '{');
		json_add_text(line, "name", variable.name);
		json_add_text(line, "type", variable.type);
		json_add_text(line, "value", variable.value);
		json_add_number(line, "argument", VALUE_BOOL, variable.is_argument);
		json_close_with(line, "},");
	}
	json_close_with(line, "],");
}

void json_add_stack(struct json_line *line, const struct stack *stack)
{
	json_add_stack_with(line, stack, NULL);
}

void json_add_stack_with(struct json_line *line, const struct stack *stack,
			 const struct string *packed)
{
	buffer_add_text(line->out, "\"stack\":[");
	for (struct stack_line at = { 0 }; stack_next_line(stack, &at);) {
		buffer_add_char(line->out, '{');
		json_add_number(line, "addr", VALUE_HEX, at.frame->address);
		json_add_text(line, "symbol", at.name->symbol);
		json_add_text(line, "object", at.frame->location->object);
		json_add_text(line, "file", at.name->file);
		json_add_number(line, "line", at.name->line ? VALUE_UNSIGNED : VALUE_NONE,
				at.name->line);
		json_add_number(line, "inlined", VALUE_BOOL, at.name->inlined);
		json_add_number(line, "kernel", VALUE_BOOL, at.frame->location->kernel);
		json_add_text(line, "language", language_name(at.frame->location->language));
		if (packed)
			add_variables(line, stack, &at, packed);
		json_close_with(line, "},");
	}
	json_close_with(line, "],");
	json_add_text(line, "stack_end", stack_end_name(stack->end));
}

void json_add_thread(struct json_line *line, const struct event *event)
{
	const struct task *task = event->task;

	json_add_number(line, "pid", task ? VALUE_SIGNED : VALUE_NONE, task ? task->pid : 0);
	json_add_number(line, "tid", task ? VALUE_SIGNED : VALUE_NONE, task ? task->tid : 0);
	json_add_text(line, "comm", task ? task->comm : NULL);
	json_add_container(line, task);
	if (event->stack)
		json_add_stack(line, event->stack);
	else
		buffer_add_text(line->out, "\"stack\":[],");
}

void json_add_texts(struct json_line *line, const char *key, const struct name_list *texts)
{
	json_add_key(line, key);
	buffer_add_char(line->out, '[');
	vector_for_each(text, texts) {
		add_bytes(line, *text, strlen(*text));
		buffer_add_char(line->out, ',');
	}
	json_close_with(line, "],");
}
