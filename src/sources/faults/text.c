#include "text.h"

#include <ctype.h>
#include <ttop/arch/register_names.h>
#include <ttop/base/escape.h>
#include <ttop/base/file.h>
#include <ttop/formats/output.h>

#define INDENT 17
#define REGISTERS_PER_LINE 3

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

static void add_digits(struct buffer *out, uint64_t number, size_t digits)
{
	char *at = buffer_reserve(out, digits);

	for (size_t i = digits; i > 0; i--, number >>= 4)
		at[i - 1] = "0123456789abcdef"[number & 15];
	out->length += digits;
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

	buffer_add_text(out, "addr ");
	if (has(event, FAULT_ADDRESS))
		add_digits(out, fault_number(event, FAULT_ADDRESS), 16);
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
	buffer_add_text(out, "page-fault: ");
	fault_format_what(out, event, false);
}

static void add_register(struct buffer *out, const struct register_name *name,
			 const struct registers *registers)
{
	size_t length = strlen(name->name), digits = 2 * abi_word_size(registers->abi);

	buffer_add_repeat(out, ' ', length < 3 ? 3 - length : 0);
	for (size_t i = 0; i < length; i++)
		buffer_add_char(out, (char)toupper(name->name[i]));
	buffer_add_text(out, name->role == REGISTER_FLAGS ? ":" : ": ");
	if (name->role == REGISTER_FLAGS)
		digits = 8;
	else if (name->role == REGISTER_SEGMENT)
		digits = 4;
	add_digits(out, registers->value[name->index], digits);
}

static void add_registers(struct buffer *out, const struct registers *registers)
{
	size_t count;
	const struct register_name *names = register_names(registers->abi, &count);

	for (size_t i = 0; i < count; i++) {
		buffer_add_repeat(out, ' ', i % REGISTERS_PER_LINE ? 1 : INDENT);
		add_register(out, &names[i], registers);
		if ((i + 1) % REGISTERS_PER_LINE == 0 || i + 1 == count)
			buffer_add_char(out, '\n');
	}
}

static bool shows_callchain(const struct event *event, const struct trace_info *info)
{
	return info->callchains || event->flags & EVENT_FATAL;
}

void fault_format_text(struct buffer *out, const struct event *event, const struct trace_info *info)
{
	const char *comm = event->task ? event->task->comm : "?";
	size_t length = strnlen(comm, COMM_SIZE);
	struct registers registers;

	buffer_add_repeat(out, ' ', COMM_SIZE - length);
	escape_text(out, comm, length);
	buffer_printf(out, " %6d [%03d] ", event->task ? event->task->tid : 0, event->cpu);
	trace_format_time(out, info, event->time_ns, CLOCK_STYLE_MONO);
	buffer_add_text(out, ": ");
	fault_format_summary(out, event);
	if (!shows_callchain(event, info)) {
		buffer_add_text(out, " ip ");
		fault_format_ip(out, event, false);
	}
	buffer_add_char(out, '\n');
	if (shows_callchain(event, info) && fault_registers(event, &registers))
		add_registers(out, &registers);
}

void fault_format_stack(struct buffer *out, const struct event *event,
			const struct trace_info *info)
{
	if (shows_callchain(event, info))
		text_format_stack(out, event->stack, INDENT);
}
