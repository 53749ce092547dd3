/* Runs DWARF's location expressions. They have no branches here, so each one ends. */
#include "snapshot.h"

#include <dwarf.h>
#include <ttop/arch/register_names.h>

/* A value on entry may be one that the caller had on its own entry. */
#define NESTING_MAX 8
#define STEPS_MAX 1024

struct machine {
	const struct snapshot *snapshot;
	size_t frame, nesting;
	size_t *steps_left;
	uint64_t stack[LOCATION_OPS_MAX];
	size_t depth;
	bool is_value; /* else the top of the stack is the value's address */
	enum byte_state state;
};

static void fail(struct machine *machine, enum byte_state state)
{
	if (machine->state == BYTE_KNOWN)
		machine->state = state;
}

static void push(struct machine *machine, uint64_t number)
{
	if (machine->depth == ARRAY_SIZE(machine->stack))
		fail(machine, BYTE_UNKNOWN);
	else
		machine->stack[machine->depth++] = number;
}

static uint64_t pop(struct machine *machine)
{
	if (machine->depth)
		return machine->stack[--machine->depth];
	fail(machine, BYTE_UNKNOWN);
	return 0;
}

static bool is_narrow(const struct machine *machine)
{
	return abi_word_size(machine->snapshot->abi) == sizeof(uint32_t);
}

static uint64_t as_word(const struct machine *machine, uint64_t number)
{
	return is_narrow(machine) ? (uint32_t)number : number;
}

static int64_t as_signed(const struct machine *machine, uint64_t number)
{
	return is_narrow(machine) ? (int32_t)number : (int64_t)number;
}

static uint64_t read_register(struct machine *machine, uint64_t number)
{
	const struct frame_registers *registers =
		&machine->snapshot->frames.items[machine->frame].registers;
	int index = register_from_dwarf(machine->snapshot->abi, number);

	if (index >= 0 && registers->known >> index & 1)
		return registers->value[index];
	fail(machine, BYTE_NOT_CAPTURED);
	return 0;
}

static uint64_t read_number(struct machine *machine, uint64_t address, uint64_t size)
{
	uint64_t number = 0;

	if (size > sizeof(number))
		fail(machine, BYTE_UNKNOWN);
	else if (snapshot_read(machine->snapshot, as_word(machine, address), &number, size) != size)
		fail(machine, BYTE_NOT_CAPTURED);
	return number;
}

static void run_op(struct machine *machine, const struct location_op *op);

/* The number that @expression comes to in @frame. */
static uint64_t run_nested(struct machine *outer, size_t frame,
			   const struct location_expression *expression)
{
	struct machine inner = { outer->snapshot, frame, outer->nesting + 1, outer->steps_left };
	uint64_t result;

	if (expression->is_unknown || !expression->count || inner.nesting > NESTING_MAX)
		fail(&inner, BYTE_UNKNOWN);
	for (size_t i = 0; i < MIN(expression->count, LOCATION_OPS_MAX); i++)
		run_op(&inner, &expression->ops[i]);
	result = pop(&inner);
	fail(outer, inner.state);
	return result;
}

static const struct frame_entry *function_of(const struct machine *machine)
{
	return machine->snapshot->frames.items[machine->frame].entries.items;
}

/* After a tail call the caller has called another function, whose arguments these are not. */
static uint64_t value_on_entry(struct machine *machine, uint64_t number)
{
	const struct snapshot *snapshot = machine->snapshot;
	const char *function = function_of(machine)->name;
	size_t caller = machine->frame + 1;

	if (caller < snapshot->frames.count && *function)
		vector_for_each(entry, &snapshot->frames.items[caller].entries)
			if (entry->kind == ENTRY_CALL_VALUE && entry->number == number &&
			    !strcmp(entry->name, function))
				return run_nested(machine, caller, &entry->where);
	fail(machine, BYTE_OPTIMIZED_OUT);
	return 0;
}

static uint64_t canonical_frame_address(struct machine *machine)
{
	uint64_t address = machine->snapshot->frames.items[machine->frame].registers.cfa;

	if (!address)
		fail(machine, BYTE_NOT_CAPTURED);
	return address;
}

static uint64_t combine(struct machine *machine, uint8_t atom, uint64_t a, uint64_t b)
{
	int64_t signed_a = as_signed(machine, a), signed_b = as_signed(machine, b);

	switch (atom) {
	case DW_OP_plus:
		return a + b;
	case DW_OP_minus:
		return a - b;
	case DW_OP_mul:
		return a * b;
	case DW_OP_and:
		return a & b;
	case DW_OP_or:
		return a | b;
	case DW_OP_xor:
		return a ^ b;
	case DW_OP_shl:
		return b < 64 ? a << b : 0;
	case DW_OP_shr:
		return b < 64 ? as_word(machine, a) >> b : 0;
	case DW_OP_shra:
		return (uint64_t)(signed_a >> MIN(b, 63));
	case DW_OP_eq:
		return signed_a == signed_b;
	case DW_OP_ne:
		return signed_a != signed_b;
	case DW_OP_lt:
		return signed_a < signed_b;
	case DW_OP_le:
		return signed_a <= signed_b;
	case DW_OP_gt:
		return signed_a > signed_b;
	case DW_OP_ge:
		return signed_a >= signed_b;
	case DW_OP_div:
		if (signed_b > 0)
			return (uint64_t)(signed_a / signed_b);
		break;
	default:
		break;
	}
	fail(machine, BYTE_UNKNOWN);
	return 0;
}

/* What an operation leaves on top of the stack. */
static uint64_t compute(struct machine *machine, const struct location_op *op)
{
	uint64_t top;

	switch (op->atom) {
	case DW_OP_lit0 ... DW_OP_lit31:
		return op->atom - DW_OP_lit0;
	case DW_OP_const1u ... DW_OP_consts:
		return op->number;
	case DW_OP_addr:
		return op->number + machine->snapshot->frames.items[machine->frame].bias;
	case DW_OP_reg0 ... DW_OP_reg31:
	case DW_OP_regx:
		machine->is_value = true;
		return read_register(machine, op->atom == DW_OP_regx ?
						      op->number :
						      (uint64_t)op->atom - DW_OP_reg0);
	case DW_OP_breg0 ... DW_OP_breg31:
		return read_register(machine, op->atom - DW_OP_breg0) + op->number;
	case DW_OP_bregx:
		return read_register(machine, op->number) + op->number2;
	case DW_OP_fbreg:
		return run_nested(machine, machine->frame, &function_of(machine)->where) +
		       op->number;
	case DW_OP_call_frame_cfa:
		return canonical_frame_address(machine);
	case DW_OP_entry_value:
		return value_on_entry(machine, op->number);
	case DW_OP_stack_value:
		machine->is_value = true;
		return pop(machine);
	case DW_OP_deref:
		return read_number(machine, pop(machine), abi_word_size(machine->snapshot->abi));
	case DW_OP_deref_size:
		return read_number(machine, pop(machine), op->number);
	case DW_OP_plus_uconst:
		return pop(machine) + op->number;
	case DW_OP_neg:
		return -pop(machine);
	case DW_OP_not:
		return ~pop(machine);
	case DW_OP_dup:
		top = pop(machine);
		push(machine, top);
		return top;
	default:
		top = pop(machine);
		return combine(machine, op->atom, pop(machine), top);
	}
}

static void run_op(struct machine *machine, const struct location_op *op)
{
	if (!*machine->steps_left)
		fail(machine, BYTE_UNKNOWN);
	if (machine->state != BYTE_KNOWN)
		return;
	--*machine->steps_left;
	push(machine, compute(machine, op));
}

/* Fills @size bytes from @at on with what the machine has found, and resets it. */
static void finish_piece(struct machine *machine, size_t at, size_t size, struct value_bytes *out)
{
	uint64_t top = machine->depth ? machine->stack[machine->depth - 1] : 0;
	size_t got = 0;

	if (!machine->depth)
		fail(machine, BYTE_OPTIMIZED_OUT);
	if (machine->state == BYTE_KNOWN && machine->is_value)
		memcpy(out->bytes + at, &top, got = MIN(size, sizeof(top)));
	else if (machine->state == BYTE_KNOWN)
		got = snapshot_read(machine->snapshot, as_word(machine, top), out->bytes + at,
				    size);
	fail(machine, BYTE_NOT_CAPTURED);
	memset(out->states + at, BYTE_KNOWN, got);
	memset(out->states + at + got, (int)machine->state, size - got);
	machine->depth = 0;
	machine->is_value = false;
	machine->state = BYTE_KNOWN;
}

void snapshot_evaluate(const struct snapshot *snapshot, size_t frame,
		       const struct frame_entry *variable, struct value_bytes *out)
{
	const struct location_expression *where = &variable->where;
	size_t size = MIN(variable->size, VALUE_BYTES_MAX), at = 0, steps_left = STEPS_MAX;
	struct machine machine = { snapshot, frame, .steps_left = &steps_left };

	memset(out, 0, sizeof(*out));
	memset(out->states, where->is_unknown ? BYTE_UNKNOWN : BYTE_NOT_CAPTURED,
	       sizeof(out->states));
	if (where->is_unknown)
		return;
	for (size_t i = 0; i < MIN(where->count, LOCATION_OPS_MAX); i++) {
		const struct location_op *op = &where->ops[i];
		size_t piece = MIN(op->number, size - at);

		if (op->atom != DW_OP_piece) {
			run_op(&machine, op);
			continue;
		}
		finish_piece(&machine, at, piece, out);
		at += piece;
	}
	finish_piece(&machine, at, size - at, out);
}
