/* From an event's records to values, and the fields that describe those. */
#include "layout.h"

#define ARRAY_ITEMS_SHOWN 64
/* Its lowest bit is set if the text lies elsewhere; else the first byte has the length. */
#define LIBCXX_STRING_BYTES ((size_t)24)

/* The fields of one group stand together, the arguments first. */
static uint8_t slot_for(struct event_fields *fields, const char *name, const char *group,
			uint8_t flags)
{
	size_t at = fields->count;

	vector_for_each(field, fields)
		if (field->group && !strcmp(field->group, group) && !strcmp(field->name, name))
			return field->slot;
	if (fields->slot_count == EVENT_MAX_VALUES - 1)
		return NO_SLOT;
	vector_push(fields, (struct field){ 0 });
	for (; at && strcmp(group, TEXT_GROUP) != 0 && fields->items[at - 1].group &&
	       !strcmp(fields->items[at - 1].group, TEXT_GROUP);
	     at--)
		fields->items[at] = fields->items[at - 1];
	fields->items[at] = (struct field){ name, group, (uint8_t)fields->slot_count++, flags };
	return fields->items[at].slot;
}

void layout_add_fields(struct layout *layout, struct event_fields *fields)
{
	vector_for_each(field, layout)
		field->slot = slot_for(fields, field->name, "args", 0);
	vector_for_each(text, &layout->texts)
		if (text->field)
			text->slot = slot_for(fields, text->name, TEXT_GROUP, 0);
	vector_for_each(text, &layout->texts)
		if (!text->field)
			text->slot = slot_for(fields, text->name, TEXT_GROUP, FIELD_STARTS_DETAILS);
	vector_for_each(field, layout)
		if (!fields->has_string && field->kind == VALUE_STRING) {
			fields->has_string = true;
			fields->first_string = field->slot;
		}
}

void event_fields_add_subject(struct event_fields *fields)
{
	uint8_t slot = fields->has_string ? fields->first_string : NO_SLOT;

	vector_for_each(field, fields)
		if (slot == NO_SLOT && field->group && !strcmp(field->group, "args"))
			slot = field->slot;
	if (slot != NO_SLOT)
		vector_push(fields, (struct field){ "subject", NULL, slot, FIELD_INTERNAL });
}

static struct value read_number(const char *bytes, uint32_t size, enum value_kind kind)
{
	return value_number(kind, record_number(bytes, size, kind == VALUE_SIGNED));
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
		size_t offset = field->offset + word, length = 0;

		if (!record_locate(field->storage, record, size, &offset, &length) || !length)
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

/* The kernel leaves zeros where it could not read. */
static struct value read_counted(const struct field_layout *field, struct source *source,
				 const char *record, size_t size)
{
	uint64_t length = record_word(record, size, field->length_offset);
	const char *bytes = record + field->offset;
	struct buffer text = { 0 };

	if (field->object_offset) {
		uint64_t first = record_word(record, size, field->object_offset);

		if (field->object_offset + LIBCXX_STRING_BYTES > size)
			return (struct value){ VALUE_UNREADABLE };
		if (!(first & 1))
			return value_string(
				VALUE_STRING,
				source_string(source, record + field->object_offset + 1,
					      MIN((first & 0xff) >> 1, LIBCXX_STRING_BYTES - 1)));
		length = record_word(record, size, field->object_offset + sizeof(first));
	}
	if (length && !bytes[0])
		return (struct value){ VALUE_UNREADABLE };
	buffer_add(&text, bytes, MIN(length, field->size));
	buffer_add_text(&text, length > field->size ? "..." : "");
	return take_text(source, VALUE_STRING, &text);
}

static struct value read_field(const struct field_layout *field, struct source *source,
			       const char *record, size_t size)
{
	size_t offset = field->offset, length = field->size;

	if (field->length_offset || field->object_offset)
		return read_counted(field, source, record, size);
	if (field->kind == VALUE_STRING && field->item_size)
		return read_strings(field, source, record, size);
	if (!record_locate(field->storage, record, size, &offset, &length))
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

static bool fits(const struct field_layout *field, size_t size)
{
	return (size_t)field->offset + field->size <= size;
}

/* A print format gives an address that has no symbol as the number that it is. */
static bool says_nothing(const struct string *text, struct value number)
{
	char *end;

	if (value_is_string(number) ||
	    (text->text[0] == '0' && text->text[1] && text->text[1] != 'x'))
		return false;
	return (text->text[1] == 'x') == (number.kind == VALUE_HEX) &&
	       strtoull(text->text, &end, 0) == number.as.number && !*end &&
	       (text->text[0] != '-' || number.kind == VALUE_SIGNED);
}

static struct value read_text(const struct layout *layout, const struct field_text *text,
			      struct source *source, const char *record, size_t size,
			      struct value number)
{
	struct buffer words = { 0 };

	if (text->printer) {
		const struct string *printed = printer_print(text->printer, record, size);

		return value_string(
			VALUE_TEXT,
			printed && text->field && says_nothing(printed, number) ? NULL : printed);
	}
	if (text->string.name && number.as.number && fits(&text->string, size))
		return read_field(&text->string, source, record, size);
	if (number.kind && meaning_format(&words, &text->meaning, number.as.number,
					  text->field->size, layout->origin.symbols))
		return take_text(source, VALUE_TEXT, &words);
	return (struct value){ VALUE_NONE };
}

void layout_decode(const struct layout *layout, struct source *source, const void *record,
		   size_t size, struct value *values)
{
	vector_for_each(field, layout)
		if (fits(field, size) && field->slot != NO_SLOT)
			values[field->slot] = read_field(field, source, record, size);
	vector_for_each(text, &layout->texts)
		if (text->slot != NO_SLOT)
			values[text->slot] = read_text(layout, text, source, record, size,
						       text->field ? values[text->field->slot] :
								     (struct value){ VALUE_NONE });
}
