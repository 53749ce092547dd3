#include <ctype.h>
#include <event-parse.h>
#include <stdio.h>

#include "layout.h"
#include "src/sources/probes/plan/plan.h"

#define ARRAY_ITEMS_SHOWN 64

/* A probe's print format is "name=0x%x" for the x types, whose fields are plain unsigned ones. */
static bool prints_as_hex(const struct tep_event *event, const char *name)
{
	static const char *const endings[] = { "=0x%", "={0x%", "=%p", ": 0x%" };
	const char *format = event->print_fmt.format;
	size_t length = strlen(name);

	for (const char *at = format; at && (at = strstr(at, name)); at += length)
		for (size_t i = 0; i < ARRAY_SIZE(endings); i++)
			if ((at == format || strchr(" \"", at[-1])) &&
			    !strncmp(at + length, endings[i], strlen(endings[i])))
				return true;
	return false;
}

static bool is_word_size(unsigned int size)
{
	return size == 1 || size == 2 || size == 4 || size == 8;
}

/* A probe's array is declared as "s64 name[]", which tells libtraceevent no length. */
static uint32_t item_size_of(const struct tep_format_field *field)
{
	const char *type = field->type + strspn(field->type, "_");
	unsigned int size = field->elementsize;

	if (strchr("su", type[0]) && isdigit((unsigned char)type[1]))
		size = (unsigned int)strtoul(type + 1, NULL, 10) / 8;
	return is_word_size(size) ? size : 1;
}

static struct field_layout describe(const struct tep_event *event,
				    const struct tep_format_field *field)
{
	struct field_layout out = { xstrdup(field->name), FIELD_IN_PLACE, VALUE_UNSIGNED,
				    (uint32_t)field->offset, (uint32_t)field->size };
	bool is_syscall = !strcmp(event->system, "syscalls");

	if (field->flags & TEP_FIELD_IS_DYNAMIC)
		out.storage =
			field->flags & TEP_FIELD_IS_RELATIVE ? FIELD_AT_DISTANCE : FIELD_AT_OFFSET;
	/* A syscall's arguments all have 8 bytes and no sign, whatever their types. */
	if (is_syscall && (!strcmp(field->type, "int") || !strcmp(field->type, "pid_t"))) {
		out.kind = VALUE_SIGNED;
		out.size = sizeof(int);
	} else if (strchr(field->type, '*') || (!is_syscall && prints_as_hex(event, field->name))) {
		out.kind = VALUE_HEX;
	} else if (field->flags & TEP_FIELD_IS_SIGNED) {
		out.kind = VALUE_SIGNED;
	}
	if (!(field->flags & (TEP_FIELD_IS_ARRAY | TEP_FIELD_IS_DYNAMIC)) && is_word_size(out.size))
		return out;
	if (strstr(field->type, "char") && !strstr(field->type, "unsigned") &&
	    !strchr(field->type, '*')) {
		out.kind = VALUE_STRING;
		out.item_size = out.storage != FIELD_IN_PLACE && out.size > 4 ? 4 : 0;
	} else {
		out.item_size = item_size_of(field);
	}
	return out;
}

static bool is_shown(const struct tep_format_field *field)
{
	return strncmp(field->name, "__probe_", strlen("__probe_")) != 0 &&
	       strcmp(field->name, FIELD_STACK_POINTER) != 0 &&
	       strcmp(field->name, FIELD_RETURN_ADDRESS) != 0 &&
	       strcmp(field->name, FIELD_GOROUTINE) != 0 &&
	       strcmp(field->name, FIELD_STACK_TOP) != 0;
}

int layout_load(struct layout *out, struct tracing *tracing, const char *group, const char *name,
		struct error *err)
{
	struct tep_handle *formats = tracing_formats_alloc();
	struct tep_event *event = tracing_load_format(tracing, formats, group, name, err);

	for (struct tep_format_field *field = event ? event->format.fields : NULL; field;
	     field = field->next) {
		if (is_shown(field))
			vector_push(out, describe(event, field));
		else if (!strcmp(field->name, FIELD_STACK_POINTER))
			out->stack_pointer = (uint32_t)field->offset;
		else if (!strcmp(field->name, FIELD_RETURN_ADDRESS))
			out->return_address = (uint32_t)field->offset;
		else if (!strcmp(field->name, FIELD_GOROUTINE))
			out->goroutine = (uint32_t)field->offset;
		else if (!strcmp(field->name, FIELD_STACK_TOP))
			out->stack_top = (uint32_t)field->offset;
	}
	out->id = event ? event->id : -1;
	tep_free(formats);
	return out->id < 0 ? -1 : 0;
}

void layout_free(struct layout *layout)
{
	vector_for_each(field, layout)
		free(field->name);
	vector_free(layout);
}

static void offer_field(const struct tep_event *event, const struct tep_format_field *field,
			struct probe_choices *out)
{
	struct probe_choice *choice = probe_choices_add(out, field->name, field->type);
	struct field_layout layout = describe(event, field);

	if (layout.kind == VALUE_STRING || !strcmp(field->type, "const char *"))
		snprintf(choice->type, sizeof(choice->type), "%sstring",
			 strcmp(event->system, "syscalls") ? "" : "u");
	else if (!layout.item_size)
		snprintf(choice->type, sizeof(choice->type), "%c%u",
			 layout.kind == VALUE_HEX    ? 'x' :
			 layout.kind == VALUE_SIGNED ? 's' :
						       'u',
			 (uint8_t)(8 * layout.size));
	free(layout.name);
}

int choices_of_fields(struct tracing *tracing, const char *group, const char *name,
		      struct probe_choices *out, struct error *err)
{
	struct tep_handle *formats = tracing_formats_alloc();
	struct tep_event *event = tracing_load_format(tracing, formats, group, name, err);
	int result = event ? 0 : -1;

	for (struct tep_format_field *field = event ? event->format.fields : NULL; field;
	     field = field->next)
		if (is_shown(field))
			offer_field(event, field, out);
	tep_free(formats);
	return result;
}

static struct value read_number(const char *bytes, uint32_t size, enum value_kind kind)
{
	unsigned int spare = 64 - 8 * size;
	uint64_t number = 0;

	memcpy(&number, bytes, size);
	if (kind == VALUE_SIGNED)
		number = (uint64_t)((int64_t)(number << spare) >> spare);
	return value_number(kind, number);
}

uint64_t record_word(const void *record, size_t size, uint32_t offset)
{
	if (!offset || offset + sizeof(uint64_t) > size)
		return 0;
	return read_number((const char *)record + offset, sizeof(uint64_t), VALUE_HEX).as.number;
}

/* Finds the bytes that the word at @offset points at. False if they lie outside the record. */
static bool locate(const struct field_layout *field, const char *record, size_t size,
		   size_t *offset, size_t *length)
{
	uint64_t word;

	if (*offset + 4 > size)
		return false;
	word = read_number(record + *offset, 4, VALUE_HEX).as.number;
	*offset = (word & 0xffff) + (field->storage == FIELD_AT_DISTANCE ? *offset + 4 : 0);
	*length = word >> 16;
	return *offset + *length <= size;
}

static struct value take_text(struct source *source, enum value_kind kind, struct buffer *text)
{
	struct value value =
		value_string(kind, source_string(source, buffer_text(text), text->length));

	buffer_free(text);
	return value;
}

static struct value read_strings(const struct field_layout *field, struct source *source,
				 const char *record, size_t size)
{
	struct buffer list = { 0 };

	for (size_t word = 0; word < field->size; word += 4) {
		size_t offset = field->offset + word, length;

		if (!locate(field, record, size, &offset, &length) || !length)
			break;
		buffer_add(&list, record + offset, strnlen(record + offset, length));
		buffer_add_char(&list, '\0');
	}
	return take_text(source, VALUE_LIST, &list);
}

static struct value read_array(const struct field_layout *field, struct source *source,
			       const char *bytes, size_t length)
{
	size_t count = length / field->item_size;
	struct buffer text = { 0 };

	buffer_add_char(&text, '{');
	for (size_t i = 0; i < MIN(count, ARRAY_ITEMS_SHOWN); i++) {
		buffer_add_text(&text, i ? "," : "");
		value_format(
			&text,
			read_number(bytes + i * field->item_size, field->item_size, field->kind),
			false);
	}
	buffer_add_text(&text, count > ARRAY_ITEMS_SHOWN ? ",...}" : "}");
	return take_text(source, VALUE_TEXT, &text);
}

static struct value read_field(const struct field_layout *field, struct source *source,
			       const char *record, size_t size)
{
	size_t offset = field->offset, length = field->size;

	if (field->kind == VALUE_STRING && field->item_size)
		return read_strings(field, source, record, size);
	if (field->storage != FIELD_IN_PLACE && !locate(field, record, size, &offset, &length))
		return (struct value){ VALUE_UNREADABLE };
	if (field->item_size)
		return read_array(field, source, record + offset, length);
	if (field->kind != VALUE_STRING)
		return read_number(record + offset, field->size, field->kind);
	/* A string that the kernel could not read has not even its NUL. */
	if (!length)
		return (struct value){ VALUE_UNREADABLE };
	return value_string(VALUE_STRING, source_string(source, record + offset,
							strnlen(record + offset, length)));
}

void layout_decode(const struct layout *layout, struct source *source, const void *record,
		   size_t size, struct value *values)
{
	vector_for_each(field, layout)
		if ((size_t)field->offset + field->size <= size && field->slot != NO_SLOT)
			values[field->slot] = read_field(field, source, record, size);
}
