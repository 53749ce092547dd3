/*
 * The library checks few bounds, so it never sees the kernel's record. It gets a padded copy of
 * just the inputs, which is also the key to a cache of what it has printed.
 */
#include <event-parse.h>
#include <ttop/base/escape.h>
#include <ttop/base/hash.h>
#include <ttop/base/text.h>
#include <ttop/kernel/kallsyms.h>
#include <ttop/kernel/tracefs.h>

#include "printer.h"
#include "record.h"
#include "value_names.h"

#define EVENT_ID 1
#define HEAD_BYTES 8
#define BYTES_MAX 248
/* Longer than any address or run of hex that is printed from the last input. */
#define PADDING 128
#define CACHE_SLOTS 64

struct copied_input {
	enum input_shape shape;
	enum field_storage storage;
	bool is_signed;
	uint32_t offset, size; /* in the kernel's record */
	uint32_t at, room;     /* in the copy */
};

struct printer {
	struct tep_handle *library;
	VECTOR(struct copied_input) inputs;
	VECTOR(uint64_t) listed;
	char *copy;
	size_t copy_size;
	struct {
		uint64_t key;
		const struct string *text;
	} * cache;
};

static char *find_symbol(void *context, unsigned long long *address, char **module)
{
	const struct kernel_symbol *symbol = kernel_symbol_at(context, *address);

	if (!symbol)
		return NULL;
	*address = symbol->address;
	*module = (char *)symbol->module;
	return (char *)symbol->name;
}

static void add_input(struct printer *printer, const struct expression_input *input,
		      struct buffer *format)
{
	size_t index = printer->inputs.count;
	struct copied_input copied = { input->shape,
				       field_storage_of(input->field),
				       input->field->flags & TEP_FIELD_IS_SIGNED,
				       input->offset,
				       input->size,
				       (uint32_t)printer->copy_size,
				       sizeof(uint64_t) };

	if (input->shape == INPUT_BITMASK) {
		copied.room = sizeof(uint32_t) + BYTES_MAX;
		buffer_printf(format, "\tfield:__data_loc u8[] in%zu;", index);
	} else if (input->shape == INPUT_BYTES) {
		copied.room =
			copied.storage || !input->size ? BYTES_MAX : MIN(input->size, BYTES_MAX);
		buffer_printf(format, "\tfield:u8 in%zu[%u];", index, copied.room);
	} else {
		buffer_printf(format, "\tfield:u64 in%zu;", index);
	}
	buffer_printf(format, "\toffset:%u;\tsize:%u;\tsigned:0;\n", copied.at,
		      input->shape == INPUT_BITMASK ? 4 : copied.room);
	printer->copy_size += ROUND_UP((size_t)copied.room, 8);
	vector_push(&printer->inputs, copied);
}

struct printer *printer_alloc(const struct expression_scope *scope, const char *format,
			      const struct printer_tables *tables)
{
	struct printer *printer = xnew(struct printer);
	struct buffer text = { 0 };
	struct tep_event *event;

	printer->library = tracing_formats_alloc();
	printer->copy_size = HEAD_BYTES;
	buffer_printf(&text,
		      "name: value\nID: %d\nformat:\n"
		      "\tfield:unsigned short common_type;\toffset:0;\tsize:2;\tsigned:0;\n\n",
		      EVENT_ID);
	vector_for_each(input, &scope->inputs)
		add_input(printer, input, &text);
	vector_for_each(number, &scope->listed)
		vector_push(&printer->listed, *number);
	buffer_printf(&text, "\nprint fmt: %s\n", format);
	event = tracing_parse_format(printer->library, "ttop", text.data, text.length);
	buffer_free(&text);
	if (!event || event->flags & TEP_EVENT_FL_FAILED) {
		printer_free(printer);
		return NULL;
	}
	printer->copy = xcalloc(printer->copy_size + PADDING, 1);
	printer->copy[0] = EVENT_ID;
	tep_set_function_resolver(printer->library, find_symbol, (void *)tables->symbols);
	if (tables->strings)
		tep_parse_printk_formats(printer->library, tables->strings);
	return printer;
}

void printer_free(struct printer *printer)
{
	if (!printer)
		return;
	for (size_t i = 0; printer->cache && i < CACHE_SLOTS; i++)
		shared_put(printer->cache[i].text);
	tep_reset_function_resolver(printer->library);
	tep_free(printer->library);
	vector_free(&printer->inputs);
	vector_free(&printer->listed);
	free(printer->cache);
	free(printer->copy);
	free(printer);
}

static bool copy_input(const struct copied_input *input, const char *record, size_t size, char *to)
{
	size_t offset = input->offset, length = input->size;
	uint64_t number;

	if (!record_locate(input->shape == INPUT_NUMBER ? FIELD_IN_PLACE : input->storage, record,
			   size, &offset, &length))
		return false;
	memset(to, 0, input->room);
	if (input->shape == INPUT_BYTES) {
		memcpy(to, record + offset, MIN(length, input->room));
	} else if (input->shape == INPUT_BITMASK) {
		length = MIN(length, BYTES_MAX);
		number = length << 16 | (input->at + sizeof(uint32_t));
		memcpy(to, &number, sizeof(uint32_t));
		memcpy(to + sizeof(uint32_t), record + offset, length);
		return length;
	} else {
		number = input->shape == INPUT_LENGTH ?
				 length :
				 record_number(record + offset, input->size, input->is_signed);
		memcpy(to, &number, sizeof(number));
	}
	return true;
}

/* The library says what it cannot print in the text itself. */
static const struct string *print_copy(const struct printer *printer, char *copy)
{
	struct tep_record record = { .data = copy, .size = (int)(printer->copy_size + PADDING) };
	const struct string *result = NULL;
	struct buffer text = { 0 };
	struct trace_seq printed;
	size_t start, end;

	trace_seq_init(&printed);
	tep_print_event(printer->library, &printed, &record, "%s", TEP_PRINT_INFO);
	trace_seq_terminate(&printed);
	start = strspn(printed.buffer, " ");
	for (end = strlen(printed.buffer); end > start && strchr(" \n", printed.buffer[end - 1]);)
		end--;
	if (end - start > 4 && starts_with(printed.buffer + end - 4, "+0x0"))
		end -= 4;
	if (end > start && !strstr(printed.buffer, "INVALIDIP") &&
	    !strstr(printed.buffer, "INVALIDMAC") && !strstr(printed.buffer, "INVALIDUUID")) {
		escape_text(&text, printed.buffer + start, end - start);
		result = string_alloc(text.data, text.length);
	}
	trace_seq_destroy(&printed);
	buffer_free(&text);
	return result;
}

const struct string *printer_print(struct printer *printer, const void *record, size_t size)
{
	vector_for_each(input, &printer->inputs)
		if (!copy_input(input, record, size, printer->copy + input->at))
			return NULL;
	if (!printer->cache)
		printer->cache = xcalloc(CACHE_SLOTS, sizeof(*printer->cache));

	uint64_t key = hash_bytes(printer->copy, printer->copy_size) | 1;
	__auto_type entry = &printer->cache[key >> 1 & (CACHE_SLOTS - 1)];

	if (entry->key != key) {
		shared_put(entry->text);
		entry->key = key;
		entry->text = print_copy(printer, printer->copy);
	}
	return entry->text;
}

static void add_name(const struct printer *printer, char *copy, uint64_t number,
		     struct value_names *out)
{
	const struct string *text;

	memcpy(copy + HEAD_BYTES, &number, sizeof(number));
	text = print_copy(printer, copy);
	if (text && !strchr("-0123456789", text->text[0]) && !strstr(text->text, "0x") &&
	    !value_names_find(out, text->text))
		value_names_add(out, text->text, number);
	shared_put(text);
}

void printer_list_names(const struct printer *printer, struct value_names *out)
{
	if (printer->inputs.count != 1 || printer->inputs.items->shape != INPUT_NUMBER)
		return;

	char *copy = xcalloc(printer->copy_size + PADDING, 1);

	copy[0] = EVENT_ID;
	add_name(printer, copy, 0, out);
	vector_for_each(number, &printer->listed)
		add_name(printer, copy, *number, out);
	for (uint32_t bit = 0; bit < 8 * printer->inputs.items->size; bit++)
		add_name(printer, copy, (uint64_t)1 << bit, out);
	free(copy);
}
