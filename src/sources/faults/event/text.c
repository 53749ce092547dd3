#include "text.h"

#include <endian.h>
#include <ttop/arch/register_names.h>
#include <ttop/base/escape.h>
#include <ttop/base/file.h>
#include <ttop/callchain/stack.h>
#include <ttop/formats/output.h>

#define REGISTERS_PER_LINE 3
#define LONGEST_REGISTER (FAULT_TEXT_INDENT + 32)
#define TID_WIDTH 6

static bool has(const struct event *event, enum fault_slot slot)
{
	return event_value(event, slot).kind != VALUE_NONE;
}

static void add_value(struct buffer *out, const char *before, const struct event *event,
		      enum fault_slot slot)
{
	if (!has(event, slot))
		return;
	buffer_add_text(out, before);
	value_format(out, event_value(event, slot), false);
}

/* Makes eight hex digits at once, since the registers of one fault have some three hundred. */
static uint64_t hex_digits(uint32_t number)
{
	const uint64_t ones = 0x0101010101010101;
	uint64_t nibbles = number;

	nibbles = (nibbles | nibbles << 16) & 0x0000ffff0000ffff;
	nibbles = (nibbles | nibbles << 8) & 0x00ff00ff00ff00ff;
	nibbles = (nibbles | nibbles << 4) & 15 * ones;
	return htobe64(nibbles + '0' * ones + ((nibbles + 6 * ones) >> 4 & ones) * ('a' - '9' - 1));
}

/* Needs room for 16 digits, however few it writes. Returns their end. */
static char *put_digits(char *at, uint64_t number, size_t digits)
{
	uint64_t leading = number << 4 * (16 - digits);
	const uint64_t all[] = { hex_digits((uint32_t)(leading >> 32)),
				 hex_digits((uint32_t)leading) };

	memcpy(at, all, sizeof(all));
	return at + digits;
}

/* Takes what was written into the reserved room, up to @end. */
static void add_written(struct buffer *out, char *end)
{
	*end = '\0';
	out->length = (size_t)(end - out->data);
}

void fault_format_place(struct buffer *out, const struct event *event, bool brief)
{
	const char *mapping = value_text(event_value(event, FAULT_MAPPING));

	if (!mapping)
		return;
	escape_c_string(out, brief ? path_basename(mapping) : mapping);
	add_value(out, "+", event, FAULT_OFFSET);
	if (!has(event, FAULT_SYMBOL))
		return;
	add_value(out, " (", event, FAULT_SYMBOL);
	add_value(out, "+", event, FAULT_SYMBOL_OFFSET);
	buffer_add_char(out, ')');
}

void fault_format_ip(struct buffer *out, const struct event *event, bool brief)
{
	const struct location *location =
		event->stack && event->stack->depth ? event->stack->frames[0].location : NULL;
	const char *symbol = location && location_is_named(location) ?
				     location->names[location->name_count - 1].symbol :
				     NULL;
	const char *object = location && location->object ? location->object : "[unknown]";

	if (symbol) {
		escape_c_string(out, symbol);
		buffer_add_char(out, '+');
	}
	buffer_add_hex(out, symbol ? location->symbol_offset : fault_number(event, FAULT_IP));
	buffer_add_text(out, " (");
	escape_c_string(out, brief ? path_basename(object) : object);
	buffer_add_char(out, ')');
}

void fault_format_what(struct buffer *out, const struct event *event, bool brief)
{
	const char *mode = value_text(event_value(event, FAULT_MODE));

	if (!fault_is_access(event)) {
		add_value(out, "", event, FAULT_SIGNAL);
		add_value(out, ": ", event, FAULT_CAUSE);
		return;
	}
	buffer_add_text(out, "addr ");
	if (has(event, FAULT_ADDRESS))
		add_written(out, put_digits(buffer_reserve(out, 16),
					    fault_number(event, FAULT_ADDRESS), 16));
	else
		buffer_add_text(out, "unknown");
	add_value(out, " ", event, FAULT_OUTCOME);
	if (has(event, FAULT_MAPPING))
		buffer_add_char(out, ' ');
	fault_format_place(out, event, brief);
	add_value(out, " ", event, FAULT_ACCESS);
	if (mode && !strcmp(mode, "kernel"))
		buffer_add_text(out, " in kernel");
	add_value(out, " ", event, FAULT_SIGNAL);
	add_value(out, ": ", event, FAULT_CAUSE);
}

void fault_format_summary(struct buffer *out, const struct event *event)
{
	buffer_add_text(out, fault_is_access(event) ? "page-fault: " : "crash: ");
	fault_format_what(out, event, false);
}

/* Names have at least two letters, and are padded to three. */
static char *put_register(char *at, const struct register_name *name, uint64_t value, size_t digits)
{
	if (!name->name[2])
		*at++ = ' ';
	for (const char *letter = name->name; *letter; letter++)
		*at++ = (char)(*letter >= 'a' ? *letter - 'a' + 'A' : *letter);
	*at++ = ':';
	if (name->role == REGISTER_FLAGS)
		return put_digits(at, value, 8);
	*at++ = ' ';
	return put_digits(at, value, name->role == REGISTER_SEGMENT ? 4 : digits);
}

static void add_registers(struct buffer *out, const struct registers *registers)
{
	size_t count, digits = 2 * abi_word_size(registers->abi);
	const struct register_name *names = register_names(registers->abi, &count);
	char *at = buffer_reserve(out, count * LONGEST_REGISTER);

	for (size_t i = 0; i < count; i++) {
		bool ends_line = (i + 1) % REGISTERS_PER_LINE == 0 || i + 1 == count;

		if (i % REGISTERS_PER_LINE == 0)
			at = (char *)memset(at, ' ', FAULT_TEXT_INDENT) + FAULT_TEXT_INDENT;
		at = put_register(at, &names[i], registers->value[names[i].index], digits);
		*at++ = ends_line ? '\n' : ' ';
	}
	add_written(out, at);
}

static void add_message(struct buffer *out, const struct event *event)
{
	size_t length = 0;

	for (const char *line = NULL; fault_next_message_line(event, &line, &length);) {
		buffer_add_repeat(out, ' ', FAULT_TEXT_INDENT);
		buffer_add_text(out, "stderr: ");
		escape_text(out, line, length);
		buffer_add_char(out, '\n');
	}
}

static bool shows_callchain(const struct event *event, const struct trace_info *info)
{
	return info->callchains || event->flags & EVENT_FATAL;
}

void fault_format_text(struct buffer *out, const struct event *event, const struct trace_info *info)
{
	struct registers registers;

	text_format_origin(out, event, info, TID_WIDTH);
	fault_format_summary(out, event);
	if (!shows_callchain(event, info)) {
		buffer_add_text(out, " ip ");
		fault_format_ip(out, event, false);
	}
	buffer_add_char(out, '\n');
	if (!fault_is_access(event) || info->explains || info->on_screen)
		add_message(out, event);
	if (shows_callchain(event, info) && fault_registers(event, &registers))
		add_registers(out, &registers);
}
