#include <ctype.h>
#include <event-parse.h>
#include <stdio.h>
#include <ttop/base/text.h>
#include <ttop/kernel/kallsyms.h>

#include "layout.h"
#include "src/sources/probes/meaning/string_fields.h"
#include "src/sources/probes/plan/plan.h"

#define PRINT_FORMAT "\nprint fmt: "

/* An event's format, parsed. */
struct format {
	struct tep_handle *library;
	struct tep_event *event;
	char *printing; /* what follows PRINT_FORMAT */
	char *string;	/* the format string in that */
};

/* A probe's print format is "name=0x%x" for the x types, whose fields are plain unsigned ones. */
static bool prints_as_hex(const char *format, const char *name)
{
	static const char *const endings[] = { "=0x%", "={0x%", "=%p", ": 0x%" };
	size_t length = strlen(name);

	for (const char *at = format; at && (at = strstr(at, name)); at += length)
		for (size_t i = 0; i < ARRAY_SIZE(endings); i++)
			if ((at == format || strchr(" \"", at[-1])) &&
			    starts_with(at + length, endings[i]))
				return true;
	return false;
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

static struct field_layout describe(const struct format *format,
				    const struct tep_format_field *field)
{
	struct field_layout out = { xstrdup(field->name), field_storage_of(field), VALUE_UNSIGNED,
				    (uint32_t)field->offset, (uint32_t)field->size };
	bool is_syscall = !strcmp(format->event->system, "syscalls");

	out.stored_size = out.storage ? 0 : out.size;
	out.is_stored_signed = field->flags & TEP_FIELD_IS_SIGNED;
	out.is_char_pointer = strstr(field->type, "char *");
	/* A syscall's arguments all have 8 bytes and no sign, whatever their types. */
	if (is_syscall && (!strcmp(field->type, "int") || !strcmp(field->type, "pid_t"))) {
		out.kind = VALUE_SIGNED;
		out.size = sizeof(int);
	} else if (strchr(field->type, '*') ||
		   (!is_syscall && prints_as_hex(format->string, field->name))) {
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
	return !starts_with(field->name, "__probe_") &&
	       !starts_with(field->name, FIELD_FOR_FILTER) &&
	       strcmp(field->name, FIELD_STACK_POINTER) != 0 &&
	       strcmp(field->name, FIELD_RETURN_ADDRESS) != 0 &&
	       strcmp(field->name, FIELD_GOROUTINE) != 0 &&
	       strcmp(field->name, FIELD_STACK_TOP) != 0;
}

/* The library gets only the fields here, since some print formats crash it. */
static int format_parse(struct format *out, const char *group, const char *text, size_t length,
			struct error *err)
{
	const char *printing = memmem(text, length, PRINT_FORMAT, strlen(PRINT_FORMAT));
	size_t head = printing ? (size_t)(printing - text) : length;
	size_t skipped = MIN(length, head + strlen(PRINT_FORMAT));
	struct buffer fields = { 0 };

	buffer_add(&fields, text, head);
	buffer_add_text(&fields, PRINT_FORMAT "\"\"\n");
	out->library = tracing_formats_alloc();
	out->event = tracing_parse_format(out->library, group, fields.data, fields.length);
	out->printing = xstrndup(text + skipped, length - skipped);
	out->string = print_format_string(out->printing);
	buffer_free(&fields);
	return out->event ? 0 : error_set(err, "cannot parse the format of an event of %s", group);
}

static int format_load(struct format *out, struct tracing *tracing, const char *group,
		       const char *name, struct error *err)
{
	struct buffer text = { 0 };
	int result = tracing_read_format(tracing, group, name, &text, err) ?:
			     format_parse(out, group, buffer_text(&text), text.length, err);

	buffer_free(&text);
	return result;
}

static void format_free(struct format *format)
{
	tep_free(format->library);
	free(format->printing);
	free(format->string);
}

const struct field_layout *layout_find(const struct layout *layout, const char *name)
{
	vector_for_each(field, layout)
		if (!strcmp(field->name, name))
			return field;
	return NULL;
}

const struct field_text *layout_find_text(const struct layout *layout,
					  const struct field_layout *field)
{
	vector_for_each(text, &layout->texts)
		if (text->field == field)
			return text;
	return NULL;
}

/* The earlier field whose name is @name without @suffix, and with @or_more what follows that. */
static struct field_layout *owner_of(struct layout *layout, const char *name, const char *suffix,
				     bool or_more)
{
	vector_for_each(field, layout) {
		size_t length = strlen(field->name);

		if (!strncmp(name, field->name, length) &&
		    !strncmp(name + length, suffix, strlen(suffix) + !or_more))
			return field;
	}
	return NULL;
}

/* Takes the field as a part of an earlier string, if it is one. */
static bool take_string_part(struct layout *layout, const struct tep_format_field *part)
{
	struct field_layout *counted = owner_of(layout, part->name, SUFFIX_LENGTH, false);
	struct field_layout *string = counted							 ?:
					      owner_of(layout, part->name, SUFFIX_OBJECT, false) ?:
					      owner_of(layout, part->name, SUFFIX_CHUNK, true);

	if (!string || string->size != COUNTED_STRING_MAX || string->storage)
		return false;
	if (string->kind != VALUE_STRING)
		*(counted ? &string->length_offset : &string->object_offset) =
			(uint32_t)part->offset;
	string->kind = VALUE_STRING;
	return true;
}

/* Fields stay where they are from here on, so texts can point at them. */
static void take_string_texts(struct layout *layout)
{
	for (size_t i = layout->count; i-- > 0;) {
		struct field_layout string = layout->items[i];
		struct field_layout *pointer = owner_of(layout, string.name, SUFFIX_TEXT, false);

		if (!pointer || pointer->kind != VALUE_HEX || string.kind != VALUE_STRING)
			continue;
		vector_push(&layout->texts,
			    (struct field_text){ xstrdup(pointer->name), .string = string });
		vector_remove(layout, i, 1);
	}
	vector_for_each(text, &layout->texts)
		text->field = layout_find(layout, text->name);
}

static bool is_hex(void *context, const char *name)
{
	const struct field_layout *field = layout_find(context, name);

	return !field || field->kind == VALUE_HEX;
}

static void add_printed_texts(struct layout *layout, const struct format *format)
{
	struct printed_values values = { 0 };

	/* The kernel prints each argument of a syscall in hex, whatever it is. */
	if (!strcmp(format->event->system, "syscalls"))
		return;
	print_format_read(&values, format->event, format->printing, &layout->origin, is_hex,
			  layout);
	vector_for_each(value, &values) {
		const struct field_layout *field = layout_find(layout, value->name);

		if (value->is_derived || (field && !layout_find_text(layout, field))) {
			vector_push(&layout->texts,
				    (struct field_text){ value->name,
							 NO_SLOT,
							 field,
							 value->printer,
							 value->is_symbol,
							 { value->is_swapped ? MEANING_BIG_ENDIAN :
									       MEANING_NONE } });
		} else {
			printer_free(value->printer);
			free(value->name);
		}
	}
	vector_free(&values);
}

static void fill(struct layout *out, const struct format *format)
{
	for (struct tep_format_field *field = format->event->format.fields; field;
	     field = field->next) {
		if (!strcmp(field->name, FIELD_STACK_POINTER))
			out->stack_pointer = (uint32_t)field->offset;
		else if (!strcmp(field->name, FIELD_RETURN_ADDRESS))
			out->return_address = (uint32_t)field->offset;
		else if (!strcmp(field->name, FIELD_GOROUTINE))
			out->goroutine = (uint32_t)field->offset;
		else if (!strcmp(field->name, FIELD_STACK_TOP))
			out->stack_top = (uint32_t)field->offset;
		else if (is_shown(field) && !take_string_part(out, field))
			vector_push(out, describe(format, field));
	}
	take_string_texts(out);
	add_printed_texts(out, format);
	out->id = format->event->id;
}

int layout_load(struct layout *out, struct tracing *tracing, const char *group, const char *name,
		struct error *err)
{
	struct format format = { 0 };
	int result = format_load(&format, tracing, group, name, err);

	out->id = -1;
	out->origin.tracing = tracing;
	if (!result)
		fill(out, &format);
	format_free(&format);
	return result;
}

int layout_parse(struct layout *out, const char *group, const char *text, size_t length,
		 const struct kallsyms *symbols, struct error *err)
{
	struct format format = { 0 };
	int result = format_parse(&format, group, text, length, err);

	out->id = -1;
	out->origin.symbols = symbols;
	if (!result)
		fill(out, &format);
	format_free(&format);
	return result;
}

static void list_gfp_flags(struct tracing *tracing, struct value_names *out)
{
	struct layout kmalloc = { 0 };
	const struct field_text *text = NULL;
	struct error ignored;

	if (!layout_load(&kmalloc, tracing, "kmem", "kmalloc", &ignored) &&
	    layout_find(&kmalloc, "gfp_flags"))
		text = layout_find_text(&kmalloc, layout_find(&kmalloc, "gfp_flags"));
	if (text && text->printer)
		printer_list_names(text->printer, out);
	layout_free(&kmalloc);
}

void layout_add_meanings(struct layout *layout, const struct field_meanings *meanings)
{
	vector_for_each(each, meanings) {
		const struct field_layout *field = layout_find(layout, each->field);
		struct field_text text = { .slot = NO_SLOT, .field = field };

		if (!field || field->item_size || field->kind == VALUE_STRING ||
		    layout_find_text(layout, field))
			continue;
		text.name = xstrdup(field->name);
		text.meaning = meaning_copy(&each->meaning);
		if (text.meaning.kind == MEANING_GFP_FLAGS)
			list_gfp_flags(layout->origin.tracing, &text.meaning.names);
		if (text.meaning.kind == MEANING_KERNEL_POINTER)
			event_origin_symbols(&layout->origin);
		vector_push(&layout->texts, text);
	}
}

void layout_free(struct layout *layout)
{
	vector_for_each(text, &layout->texts) {
		printer_free(text->printer);
		value_names_free(&text->meaning.names);
		free(text->string.name);
		free(text->name);
	}
	vector_for_each(field, layout)
		free(field->name);
	kallsyms_free(layout->origin.own_symbols);
	vector_free(&layout->texts);
	vector_free(layout);
	*layout = (struct layout){ 0 };
}

static void offer_field(const struct format *format, const struct tep_format_field *field,
			struct probe_choices *out)
{
	struct probe_choice *choice = probe_choices_add(out, field->name, field->type);
	struct field_layout layout = describe(format, field);

	if (layout.kind == VALUE_STRING || !strcmp(field->type, "const char *"))
		snprintf(choice->type, sizeof(choice->type), "%sstring",
			 strcmp(format->event->system, "syscalls") ? "" : "u");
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
	struct format format = { 0 };
	int result = format_load(&format, tracing, group, name, err);

	for (struct tep_format_field *field = result ? NULL : format.event->format.fields; field;
	     field = field->next)
		if (is_shown(field))
			offer_field(&format, field, out);
	format_free(&format);
	return result;
}

char *fields_of_event(struct tracing *tracing, const char *group, const char *name)
{
	struct probe_choices fields = { 0 };
	struct buffer line = { 0 };
	struct error ignored;

	choices_of_fields(tracing, group, name, &fields, &ignored);
	vector_for_each(field, &fields)
		buffer_printf(&line, "%s%s:%s", line.length ? " " : "", field->text,
			      strchr(field->detail, '*') ? "x64" :
			      *field->type		 ? field->type :
							   "array");
	probe_choices_free(&fields);
	return buffer_take(&line);
}
