/* The variables of a frame. */
#include "src/debuginfo/sandbox/ask.h"
#include <ttop/debuginfo/frame_variables.h>

static void pass_expression(struct wire *wire, struct location_expression *where)
{
	wire_flag(wire, where->is_unknown);
	wire_up_to(wire, where->count, LOCATION_OPS_MAX);
	for (size_t i = 0; i < where->count; i++) {
		wire_up_to(wire, where->ops[i].atom, UINT8_MAX);
		wire_u64(wire, where->ops[i].number);
		wire_u64(wire, where->ops[i].number2);
	}
}

static void pass_field(struct wire *wire, char *field, size_t size)
{
	const char *text = field;

	wire_name(wire, &text);
	if (!wire->in_parser && wire_check(wire, strlen(text) < size))
		memcpy(field, text, strlen(text) + 1);
}

static void pass_entry(struct wire *wire, struct frame_entry *entry)
{
	wire_up_to(wire, entry->kind, ENTRY_CALL_VALUE);
	wire_up_to(wire, entry->form, FORM_COMPOUND);
	wire_up_to(wire, entry->inline_depth, NAMES_MAX);
	wire_u64(wire, entry->size);
	wire_u64(wire, entry->number);
	pass_field(wire, entry->name, sizeof(entry->name));
	pass_field(wire, entry->type, sizeof(entry->type));
	pass_expression(wire, &entry->where);
}

static void exchange_entries(struct wire *wire, const struct question *question, void *result)
{
	struct frame_entries *entries = result;

	if (wire->in_parser)
		parser_frame_variables(wire->file, question->address, question->number, entries);
	wire_vector(wire, entries, pass_entry);
}

void elf_file_frame_variables(struct elf_file *file, uint64_t address, bool in_call,
			      struct frame_entries *out)
{
	size_t before = out->count;

	if (!ask(file, exchange_entries, out, .address = address, .number = in_call))
		out->count = before;
}
