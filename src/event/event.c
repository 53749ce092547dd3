#include <limits.h>
#include <ttop/base/escape.h>
#include <ttop/base/units.h>
#include <ttop/callchain/stack.h>
#include <ttop/event/event.h>
#include <ttop/event/source_class.h>
#include <ttop/process/task.h>

static void format_list(struct buffer *out, const struct string *list)
{
	buffer_add_char(out, '[');
	for (const char *item = list->text; item < list->text + list->length;
	     item += strlen(item) + 1) {
		if (item != list->text)
			buffer_add_text(out, ", ");
		escape_argument(out, item, strlen(item));
	}
	buffer_add_char(out, ']');
}

void value_format(struct buffer *out, struct value value, bool in_list)
{
	switch (value.kind) {
	case VALUE_SIGNED:
		buffer_add_signed(out, value.as.signed_number);
		break;
	case VALUE_UNSIGNED:
		buffer_add_unsigned(out, value.as.number);
		break;
	case VALUE_HEX:
		buffer_add_hex(out, value.as.number);
		break;
	case VALUE_BOOL:
		buffer_add_text(out, value.as.number ? "true" : "false");
		break;
	case VALUE_DURATION:
		format_duration(out, value.as.number);
		break;
	case VALUE_UNREADABLE:
		buffer_add_text(out, "<unreadable>");
		break;
	case VALUE_TEXT:
	case VALUE_LABELLED:
		/* A source has escaped it, but a forged recording may not have. */
		escape_message(out, value.as.string->text);
		break;
	case VALUE_STRING:
		if (in_list)
			escape_argument(out, value.as.string->text, value.as.string->length);
		else
			escape_text(out, value.as.string->text, value.as.string->length);
		break;
	case VALUE_LIST:
		format_list(out, value.as.string);
		break;
	case VALUE_NONE:
	case VALUE_BYTES:
	case VALUE_KIND_COUNT:
		break;
	}
}

static bool has_full_name(const struct field *field, const char *name)
{
	size_t length = strlen(field->group);

	return !strncmp(name, field->group, length) && name[length] == '.' &&
	       !strcmp(name + length + 1, field->name);
}

const struct field *event_type_field(const struct event_type *type, const char *name)
{
	const struct field *grouped = NULL;

	for (size_t i = 0; i < type->field_count; i++) {
		const struct field *field = &type->fields[i];
		bool same = !strcmp(field->name, name);

		if (same && !field->group)
			return field;
		if (!grouped && field->group && (same || has_full_name(field, name)))
			grouped = field;
	}
	return grouped;
}

struct value event_field(const struct event *event, const char *name)
{
	const struct field *field = event_type_field(event->type, name);

	return event_value(event, field ? field->slot : NO_SLOT);
}

struct value event_shown_value(const struct event *event, const struct field *field)
{
	struct value text = event_value(event, field ? field->text_slot ?: NO_SLOT : NO_SLOT);

	return value_is_string(text) ? text : event_value(event, field ? field->slot : NO_SLOT);
}

void event_format_group(struct buffer *out, const struct event *event, const char *group,
			const char *separator)
{
	const char *before = "";

	for (size_t i = 0; i < event->type->field_count; i++) {
		const struct field *field = &event->type->fields[i];

		if (!field->group || *field->group != *group || strcmp(field->group, group))
			continue;

		struct value value = event_shown_value(event, field);

		if (value.kind == VALUE_NONE || value.kind == VALUE_BYTES)
			continue;
		buffer_add_text(out, before);
		escape_c_string(out, field->name);
		buffer_add_text(out, ": ");
		value_format(out, value, true);
		before = separator;
	}
}

void event_format_summary(struct buffer *out, const struct event *event)
{
	const struct event_type *type = event->type;
	const char *before = " ";

	if (type->source->format_summary) {
		type->source->format_summary(out, event);
		return;
	}
	escape_c_string(out, type->name ?: type->kind);
	for (const struct field *field = type->fields; field < type->fields + type->field_count;
	     field++) {
		struct value value = event_value(event, field->slot);

		if (field->flags & FIELD_INTERNAL || value.kind == VALUE_NONE ||
		    value.kind == VALUE_BYTES)
			continue;
		buffer_add_text(out, before);
		escape_c_string(out, field->name);
		buffer_add_text(out, ": ");
		value_format(out, value, true);
		before = ", ";
	}
}

const char *event_text(const struct event *event, const char *name)
{
	return value_text(event_field(event, name));
}

bool event_call_site(const struct event *event, struct stack_line *line)
{
	return stack_call_site(event->stack, event->flags & EVENT_IN_CALLEE, line);
}

size_t event_size(size_t count)
{
	return sizeof(struct event) + (count / 8 + 1 + count) * sizeof(union value_data);
}

_Static_assert(VALUE_KIND_COUNT <= 1 << EVENT_KIND_BITS, "a kind shares its byte");

size_t event_pack(struct event *out, const struct event *head, const struct value *values,
		  size_t count)
{
	uint8_t *kinds = (uint8_t *)(out + 1);
	union value_data *data = (union value_data *)(out + 1) + count / 8 + 1;
	unsigned int skipped = 0;

	*out = *head;
	*kinds++ = (uint8_t)count;
	for (size_t slot = 0; slot < count; slot++) {
		kinds[slot] = (uint8_t)(values[slot].kind | skipped << EVENT_KIND_BITS);
		if (values[slot].kind == VALUE_NONE && skipped < EVENT_MAX_SKIPPED)
			skipped++;
		else
			*data++ = values[slot].as;
	}
	return (size_t)((char *)data - (char *)out);
}

_Static_assert(EVENT_MAX_VALUES < EVENT_HAS_MODEL, "the mark is no count");

size_t event_shorten(struct event *event, size_t bytes, const struct event *model)
{
	struct event_changes changes = { EVENT_HAS_MODEL,
					 (uint16_t)((char *)event - (const char *)model) };
	union value_data differing[sizeof(changes.mask) * CHAR_BIT];
	size_t count = event_value_count(event), start = count / 8 + 1, changed = 0;
	size_t data_count = (bytes - sizeof(*event)) / sizeof(*differing) - start;
	const union value_data *ours = (const union value_data *)(event + 1) + start;
	const union value_data *theirs = (const union value_data *)(model + 1) + start;

	if (data_count > ARRAY_SIZE(differing) || count != event_value_count(model) ||
	    memcmp(event + 1, model + 1, count + 1) != 0)
		return bytes;
	for (size_t i = 0; i < data_count; i++) {
		bool differs = ours[i].number != theirs[i].number;

		differing[changed] = ours[i];
		changes.mask |= (uint32_t)differs << i;
		changed += differs;
	}
	/* Such an event is the better model for those that follow. */
	if (changed > data_count / 2)
		return bytes;
	memcpy(event + 1, &changes, sizeof(changes));
	memcpy((char *)(event + 1) + sizeof(changes), differing, changed * sizeof(*differing));
	return sizeof(*event) + sizeof(changes) + changed * sizeof(*differing);
}

struct event *event_make(const struct event *head, const struct value *values, size_t count)
{
	size_t absent = 0;

	shared_get(head->task);
	shared_get(head->stack);
	for (size_t slot = 0; slot < count; slot++) {
		absent += values[slot].kind == VALUE_NONE;
		if (value_is_string(values[slot]))
			shared_get(values[slot].as.string);
	}

	struct event *event = xmalloc(event_size(count) -
				      MIN(absent, EVENT_MAX_SKIPPED) * sizeof(union value_data));

	event_pack(event, head, values, count);
	return event;
}

struct event *event_copy(const struct event *event)
{
	struct value values[EVENT_MAX_VALUES];
	size_t count = event_value_count(event);

	for (size_t slot = 0; slot < count; slot++)
		values[slot] = event_value(event, slot);
	return event_make(event, values, count);
}

void event_free(struct event *copy)
{
	if (!copy)
		return;
	shared_put(copy->task);
	shared_put(copy->stack);
	for (size_t slot = 0; slot < event_value_count(copy); slot++)
		if (value_is_string(event_value(copy, slot)))
			shared_put(event_value(copy, slot).as.string);
	free(copy);
}
