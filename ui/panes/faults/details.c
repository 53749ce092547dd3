#include "details.h"

#include <inttypes.h>
#include <ttop/arch/register_names.h>
#include <ttop/base/escape.h>
#include <ttop/base/optional.h>
#include <ttop/base/units.h>
#include <ttop/callchain/variables.h>
#include <ttop/formats/output.h>

static bool is_in_kernel(const struct event *event)
{
	const char *mode = value_text(event_value(event, FAULT_MODE));

	return mode && !strcmp(mode, "kernel");
}

enum style fault_outcome_style(const struct event *event)
{
	if (event_value(event, FAULT_SIGNAL).kind != VALUE_NONE)
		return STYLE_ERROR;
	if (event->flags & EVENT_FAILED || fault_number(event, FAULT_MAJOR))
		return STYLE_WARNING;
	return STYLE_PLAIN;
}

void add_resident_size(struct text *out, uint64_t bytes, int64_t change)
{
	struct buffer words = { 0 };

	if (!bytes)
		return;
	format_size(&words, bytes);
	buffer_add_text(&words, change < 0 ? " (-" : " (+");
	format_size(&words, change < 0 ? -(uint64_t)change : (uint64_t)change);
	buffer_add_char(&words, ')');
	text_take(out, STYLE_PLAIN, &words);
}

void fault_instruction_decode(const struct event *event, struct fault_instruction *out)
{
	struct registers registers;
	struct code_window code;

	*out = (struct fault_instruction){ 0 };
	fault_code(event, &code);
	disassemble(&code, &out->listing);
	if (fault_registers(event, &registers) && !is_in_kernel(event) &&
	    event_value(event, FAULT_ADDRESS).kind != VALUE_NONE)
		out->address_registers =
			address_registers(&code, &registers, fault_number(event, FAULT_ADDRESS));
}

void add_fault_site(struct text *out, const struct event *event,
		    const struct fault_instruction *instruction)
{
	const struct listing *listing = &instruction->listing;
	struct buffer words = { 0 };

	fault_format_ip(&words, event, true);
	text_take(out, is_in_kernel(event) ? STYLE_KERNEL : STYLE_CODE, &words);
	if (listing->count && !is_in_kernel(event))
		text_printf(out, STYLE_STRONG, ": %s", listing->items[listing->current].text);
}

void add_fault_listing(struct document *document, const struct event *event,
		       const struct fault_instruction *instruction, size_t rows)
{
	const struct listing *listing = &instruction->listing;
	const char *lack = optional_part_lacking(OPTIONAL_DISASSEMBLER);
	size_t first = listing->current - MIN(listing->current, rows / 2);

	if (listing->count && lack)
		document_printf(document, STYLE_WARNING, "[%s]", lack);
	if (!listing->count)
		document_printf(document, STYLE_DIM, "The machine code is not known.");
	else if (is_in_kernel(event))
		document_printf(document, STYLE_DIM, "The kernel took the fault. It returns to:");
	for (size_t i = first; i < MIN(listing->count, first + rows); i++) {
		bool current = i == listing->current;
		struct text *line =
			document_printf(document, STYLE_DIM, "%s %" PRIx64 "  ",
					current ? "=>" : "  ", listing->items[i].address);

		text_add(line, current ? STYLE_STRONG : STYLE_PLAIN, listing->items[i].text);
	}
}

void add_fault_message(struct document *document, const struct event *event, size_t rows)
{
	size_t length = 0, left = 0;

	for (const char *line = NULL; fault_next_message_line(event, &line, &length);)
		left++;
	for (const char *line = NULL; fault_next_message_line(event, &line, &length); left--) {
		struct buffer words = { 0 };

		if (left > rows)
			continue;
		escape_text(&words, line, length);
		text_take(document_printf(document, STYLE_DIM, "stderr: "), STYLE_WARNING, &words);
	}
}

void add_frame_variables(struct document *document, const struct event *event,
			 const struct stack_line *line)
{
	const struct string *packed = event_variables(event);
	size_t before = document->count;
	struct variable variable;

	for (size_t at = 0;
	     line->frame && variables_next(packed, event->stack, line, &at, &variable);) {
		struct text *text = document_printf(document, STYLE_DIM, "%s",
						    variable.is_argument ? "arg   " : "local ");
		struct buffer words = { 0 };

		variable_format(&words, &variable);
		text_take(text, variable.value[0] == '<' ? STYLE_DIM : STYLE_PLAIN, &words);
		text_add(text, STYLE_DIM, "  ");
		text_add_outside(text, STYLE_DIM, variable.type);
		document->items[document->count - 1].indent = 8;
	}
	if (document->count > before)
		return;
	if (line->frame && location_lacks_dwarf(line->frame->location))
		document_printf(document, STYLE_DIM, "This code has no debug information.");
	else
		document_printf(document, STYLE_DIM, "No variables of this frame are known.");
}

static void add_register(struct text *line, const struct event *event,
			 const struct register_name *name, const struct registers *registers,
			 bool marked)
{
	uint64_t value = registers->value[name->index];
	int digits = 2 * (int)abi_word_size(registers->abi);
	struct buffer note = { 0 };

	text_printf(line, marked ? STYLE_WARNING : STYLE_DIM, "%c%-3s", marked ? '*' : ' ',
		    name->name);
	text_printf(line, marked ? STYLE_WARNING : STYLE_PLAIN, " %*" PRIx64 " ",
		    digits + 4 - line->width, value);
	if (name->role == REGISTER_FLAGS)
		register_format_flags(&note, value);
	else
		fault_format_pointer(&note, event, value);
	text_take(line, STYLE_CODE, &note);
}

void add_fault_registers(struct document *document, const struct event *event,
			 const struct fault_instruction *instruction)
{
	const struct register_name *names;
	struct registers registers;
	size_t count;

	if (!fault_registers(event, &registers))
		document_printf(document, STYLE_DIM, "No registers were captured.");
	names = register_names(registers.abi, &count);
	for (size_t i = 0; i < count; i++)
		add_register(document_add(document), event, &names[i], &registers,
			     instruction->address_registers >> names[i].index & 1);
}
