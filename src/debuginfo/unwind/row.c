#include "row.h"
#include <dwarf.h>

#define PROGRAM_MAX MIB
#define REMEMBERED_MAX 16
/* These opcodes keep an operand in their low bits. */
#define HIGH_OPCODE 0xc0

struct machine {
	const struct cfi_index *index;
	const struct cfi_common *common;
	struct cfi_bytes program;
	uint64_t distance; /* from the current row to the wanted address */
	bool is_past;
	struct cfi_row *row, initial, remembered[REMEMBERED_MAX];
	size_t depth;
};

struct cfi_bytes cfi_bytes_of(const struct cfi_index *index, struct cfi_span span)
{
	static const uint8_t nothing;

	if (!span.size || (uint64_t)span.offset + span.size > index->bytes.count)
		return (struct cfi_bytes){ &nothing, &nothing };
	return (struct cfi_bytes){ index->bytes.items + span.offset,
				   index->bytes.items + span.offset + span.size };
}

uint64_t cfi_take_fixed(struct cfi_bytes *bytes, size_t size)
{
	uint64_t value = 0;

	for (size_t i = 0; i < size && bytes->at < bytes->end; i++)
		value |= (uint64_t)*bytes->at++ << 8 * i;
	return value;
}

uint64_t cfi_take_leb128(struct cfi_bytes *bytes, bool is_signed)
{
	uint64_t value = 0, byte = 0x80;
	unsigned int shift = 0;

	for (; byte & 0x80 && shift < 64; shift += 7) {
		byte = cfi_take_fixed(bytes, 1);
		value |= (byte & 0x7f) << shift;
	}
	return is_signed && byte & 0x40 && shift < 64 ? value | UINT64_MAX << shift : value;
}

static uint64_t take_unsigned(struct machine *machine)
{
	return cfi_take_leb128(&machine->program, false);
}

static uint64_t take_factored(struct machine *machine, bool is_signed)
{
	return cfi_take_leb128(&machine->program, is_signed) * machine->common->data_factor;
}

static bool advance(struct machine *machine, uint64_t steps)
{
	uint64_t bytes = steps * machine->common->code_factor;

	machine->is_past = bytes > machine->distance;
	machine->distance -= bytes;
	return true;
}

/* Registers that unwinding does not follow, such as vectors, are passed over. */
static bool set_cell(struct machine *machine, uint64_t number, struct cfi_cell cell)
{
	if (number < REGISTERS_MAX)
		machine->row->cells[number] = cell;
	return true;
}

static bool set_offset(struct machine *machine, uint64_t number, uint64_t offset, bool is_value)
{
	return (int64_t)offset == (int32_t)offset &&
	       set_cell(machine, number,
			(struct cfi_cell){ WAY_OFFSET, is_value, .offset = (int32_t)offset });
}

static bool restore(struct machine *machine, uint64_t number)
{
	return number >= REGISTERS_MAX || set_cell(machine, number, machine->initial.cells[number]);
}

static struct cfi_cell in_register(uint64_t number, uint64_t offset)
{
	return (struct cfi_cell){ WAY_REGISTER, true, (uint16_t)MIN(number, UINT16_MAX),
				  (int32_t)offset };
}

static bool set_cfa(struct machine *machine, uint64_t number, uint64_t offset)
{
	machine->row->cfa = in_register(number, offset);
	return (int64_t)offset == (int32_t)offset;
}

static struct cfi_cell take_expression(struct machine *machine, bool is_value)
{
	struct cfi_bytes *program = &machine->program;
	uint64_t claimed = take_unsigned(machine);
	struct cfi_span span = { (uint32_t)(program->at - machine->index->bytes.items),
				 (uint32_t)MIN(claimed, (uint64_t)(program->end - program->at)) };

	program->at += span.size;
	return (struct cfi_cell){ WAY_EXPRESSION, is_value, .expression = span };
}

/* For the instructions that begin with the @number of a register. */
static bool run_on_register(struct machine *machine, uint8_t opcode, uint64_t number)
{
	switch (opcode) {
	case DW_CFA_offset_extended:
	case DW_CFA_offset_extended_sf:
		return set_offset(machine, number,
				  take_factored(machine, opcode == DW_CFA_offset_extended_sf),
				  false);
	case DW_CFA_GNU_negative_offset_extended:
		return set_offset(machine, number, -take_factored(machine, false), false);
	case DW_CFA_val_offset:
	case DW_CFA_val_offset_sf:
		return set_offset(machine, number,
				  take_factored(machine, opcode == DW_CFA_val_offset_sf), true);
	case DW_CFA_restore_extended:
		return restore(machine, number);
	case DW_CFA_undefined:
		return set_cell(machine, number, (struct cfi_cell){ WAY_UNDEFINED });
	case DW_CFA_same_value:
		return set_cell(machine, number, (struct cfi_cell){ WAY_SAME });
	case DW_CFA_register:
		return set_cell(machine, number, in_register(take_unsigned(machine), 0));
	case DW_CFA_expression:
	case DW_CFA_val_expression:
		return set_cell(machine, number,
				take_expression(machine, opcode == DW_CFA_val_expression));
	case DW_CFA_def_cfa:
		return set_cfa(machine, number, take_unsigned(machine));
	case DW_CFA_def_cfa_sf:
		return set_cfa(machine, number, take_factored(machine, true));
	case DW_CFA_def_cfa_register:
		return set_cfa(machine, number, machine->row->cfa.offset);
	default:
		return false;
	}
}

static bool run_instruction(struct machine *machine, uint8_t opcode)
{
	struct cfi_row *row = machine->row;
	uint8_t low = opcode & (uint8_t)~HIGH_OPCODE;

	switch (opcode & HIGH_OPCODE ?: opcode) {
	case DW_CFA_advance_loc:
		return advance(machine, low);
	case DW_CFA_advance_loc1:
	case DW_CFA_advance_loc2:
	case DW_CFA_advance_loc4:
		return advance(machine, cfi_take_fixed(&machine->program,
						       1 << (opcode - DW_CFA_advance_loc1)));
	case DW_CFA_offset:
		return set_offset(machine, low, take_factored(machine, false), false);
	case DW_CFA_restore:
		return restore(machine, low);
	case DW_CFA_def_cfa_offset:
		return row->cfa.way == WAY_REGISTER &&
		       set_cfa(machine, row->cfa.dwarf_register, take_unsigned(machine));
	case DW_CFA_def_cfa_offset_sf:
		return row->cfa.way == WAY_REGISTER &&
		       set_cfa(machine, row->cfa.dwarf_register, take_factored(machine, true));
	case DW_CFA_def_cfa_expression: {
		/* Hand-written code goes back to a register, and expects the earlier offset. */
		int32_t offset = row->cfa.offset;

		row->cfa = take_expression(machine, true);
		row->cfa.offset = offset;
		return true;
	}
	case DW_CFA_remember_state:
		if (machine->depth == REMEMBERED_MAX)
			return false;
		machine->remembered[machine->depth++] = *row;
		return true;
	case DW_CFA_restore_state:
		if (!machine->depth)
			return false;
		*row = machine->remembered[--machine->depth];
		return true;
	case DW_CFA_GNU_args_size:
		take_unsigned(machine);
		return true;
	case DW_CFA_GNU_window_save: /* on arm64, the return address is signed from here on */
	case DW_CFA_nop:
		return true;
	default:
		return run_on_register(machine, opcode, take_unsigned(machine));
	}
}

static bool run_program(struct machine *machine, struct cfi_span span)
{
	struct cfi_bytes *program = &machine->program;
	bool is_sound = span.size <= PROGRAM_MAX;

	*program = cfi_bytes_of(machine->index, span);
	while (is_sound && !machine->is_past && program->at < program->end)
		is_sound = run_instruction(machine, *program->at++);
	return is_sound;
}

bool cfi_row_at(const struct cfi_index *index, uint64_t address, struct cfi_row *row)
{
	const struct cfi_entry *entries = index->entries.items;
	size_t after = partition_point(i, 0, index->entries.count, entries[i].start <= address);
	const struct cfi_entry *entry = after ? &entries[after - 1] : NULL;
	struct machine machine;

	if (!entry || address - entry->start >= entry->size ||
	    entry->common >= index->commons.count)
		return false;
	/* The remembered rows are large, and need no clearing. */
	machine.index = index;
	machine.common = &index->commons.items[entry->common];
	machine.distance = address - entry->start;
	machine.is_past = false;
	machine.row = row;
	machine.depth = 0;
	machine.initial = *row =
		(struct cfi_row){ .return_column = machine.common->return_column,
				  .is_signal_frame = machine.common->is_signal_frame };
	if (!run_program(&machine, machine.common->program))
		return false;
	machine.initial = *row;
	return run_program(&machine, entry->program);
}
