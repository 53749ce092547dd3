/* Where DWARF's location expressions put a variable, as far as a probe can follow them. */
#include <dwarf.h>
#include <inttypes.h>
#include <stdio.h>

#include "debug_info.h"

static const struct operand nowhere = { STORAGE_NONE };

static struct operand in_register(enum storage storage, uint64_t number, uint64_t offset)
{
	const char *name = abi_register_name(number);

	return name ? operand_at(storage, name, (int64_t)offset) : nowhere;
}

static struct operand constant(uint64_t number)
{
	struct operand operand = { STORAGE_VALUE };

	snprintf(operand.base, sizeof(operand.base), "\\0x%" PRIx64, number);
	return operand;
}

static struct operand from_register_operation(const Dwarf_Op *op)
{
	if (op->atom >= DW_OP_reg0 && op->atom <= DW_OP_reg31)
		return in_register(STORAGE_VALUE, op->atom - DW_OP_reg0, 0);
	if (op->atom >= DW_OP_breg0 && op->atom <= DW_OP_breg31)
		return in_register(STORAGE_MEMORY, op->atom - DW_OP_breg0, op->number);
	if (op->atom == DW_OP_regx)
		return in_register(STORAGE_VALUE, op->number, 0);
	if (op->atom == DW_OP_bregx)
		return in_register(STORAGE_MEMORY, op->number, op->number2);
	return nowhere;
}

static struct operand call_frame(Dwarf_CFI *table, uint64_t address)
{
	struct operand operand = nowhere;
	Dwarf_Frame *frame;
	Dwarf_Op *ops;
	size_t count;

	if (!table || dwarf_cfi_addrframe(table, address, &frame))
		return nowhere;
	if (!dwarf_frame_cfa(frame, &ops, &count) && count == 1)
		operand = from_register_operation(ops);
	free(frame);
	return operand;
}

static struct operand in_frame(const struct debug_info *info, const struct scope *scope,
			       uint64_t offset)
{
	Dwarf_Die function = scope->chain[0];
	Dwarf_Attribute attribute;
	struct operand base;
	Dwarf_Op *ops;
	size_t count;

	if (!dwarf_attr(&function, DW_AT_frame_base, &attribute) ||
	    dwarf_getlocation_addr(&attribute, scope->address, &ops, &count, 1) != 1 || count != 1)
		return nowhere;
	if (ops->atom != DW_OP_call_frame_cfa) {
		base = from_register_operation(ops);
	} else {
		base = call_frame(info->eh_frame, scope->address);
		if (base.storage == STORAGE_NONE)
			base = call_frame(dwarf_getcfi(info->dwarf), scope->address);
	}
	if (base.storage == STORAGE_NONE)
		return nowhere;
	return operand_at(STORAGE_MEMORY, base.base, (int64_t)((uint64_t)base.offset + offset));
}

/* An expression that ends in DW_OP_stack_value gives the value itself. */
static struct operand computed(const Dwarf_Op *op)
{
	struct operand operand = from_register_operation(op);

	if (op->atom >= DW_OP_lit0 && op->atom <= DW_OP_lit31)
		return constant(op->atom - DW_OP_lit0);
	if (op->atom >= DW_OP_const1u && op->atom <= DW_OP_consts)
		return constant(op->number);
	if (operand.storage != STORAGE_MEMORY || operand.offset)
		return nowhere;
	operand.storage = STORAGE_VALUE;
	return operand;
}

static struct operand at_address(const struct debug_info *info, Dwarf_Die *die,
				 Dwarf_Attribute *location, const Dwarf_Op *op)
{
	Dwarf_Addr address = op->number;
	Dwarf_Attribute indexed;

	if (info->kernel)
		return dwarf_diename(die) ? operand_at(STORAGE_SYMBOL, dwarf_diename(die), 0) :
					    nowhere;
	if (op->atom == DW_OP_addrx &&
	    (dwarf_getlocation_attr(location, op, &indexed) || dwarf_formaddr(&indexed, &address)))
		return nowhere;
	return operand_at(STORAGE_POSITION, "", (int64_t)address);
}

static struct operand locate(const struct debug_info *info, const struct scope *scope,
			     Dwarf_Die *die)
{
	Dwarf_Attribute attribute;
	Dwarf_Word number;
	Dwarf_Op *ops;
	size_t count;

	if (!dwarf_formudata(dwarf_attr_integrate(die, DW_AT_const_value, &attribute), &number))
		return constant(number);
	if (!dwarf_attr(die, DW_AT_location, &attribute) ||
	    dwarf_getlocation_addr(&attribute, scope->address, &ops, &count, 1) != 1)
		return nowhere;
	if (count == 2 && ops[1].atom == DW_OP_stack_value)
		return computed(ops);
	if (count != 1)
		return nowhere;
	if (ops->atom == DW_OP_fbreg)
		return in_frame(info, scope, ops->number);
	if (ops->atom == DW_OP_addr || ops->atom == DW_OP_addrx)
		return at_address(info, die, &attribute, ops);
	return from_register_operation(ops);
}

static struct operand read_variable(const struct debug_info *info, const struct scope *scope,
				    Dwarf_Die *die)
{
	struct operand operand = locate(info, scope, die);

	operand.type = c_type_of_die(die);
	return operand;
}

static bool is_listed(const struct variables *variables, const char *name)
{
	vector_for_each(variable, variables)
		if (!strcmp(variable->name, name))
			return true;
	return false;
}

static void add_children(const struct debug_info *info, const struct scope *scope, Dwarf_Die die,
			 struct variables *out)
{
	if (dwarf_child(&die, &die))
		return;
	do {
		bool is_parameter = dwarf_tag(&die) == DW_TAG_formal_parameter;
		const char *name = dwarf_diename(&die);

		if ((is_parameter || dwarf_tag(&die) == DW_TAG_variable) && name &&
		    !dwarf_hasattr(&die, DW_AT_declaration) && !is_listed(out, name))
			vector_push(out, (struct variable){ name, is_parameter,
							    read_variable(info, scope, &die) });
	} while (!dwarf_siblingof(&die, &die));
}

void scope_list_variables(const struct debug_info *info, const struct scope *scope,
			  struct variables *out)
{
	for (size_t i = scope->depth; i-- > scope->owner;) {
		Dwarf_Die die = scope->chain[i];
		Dwarf_Attribute attribute;

		add_children(info, scope, die, out);
		/* Static variables, and those that a copy has lost, stand only in the original. */
		if (dwarf_formref_die(dwarf_attr(&die, DW_AT_abstract_origin, &attribute), &die))
			add_children(info, scope, die, out);
	}
}

static bool find_in_unit(const struct debug_info *info, const struct scope *scope, Dwarf_Die die,
			 const char *name, struct operand *out)
{
	if (dwarf_child(&die, &die))
		return false;
	do {
		const char *own = dwarf_tag(&die) == DW_TAG_variable ? dwarf_diename(&die) : NULL;

		if (!own || strcmp(own, name) != 0)
			continue;
		*out = read_variable(info, scope, &die);
		if (info->kernel && dwarf_hasattr(&die, DW_AT_declaration)) {
			*out = operand_at(STORAGE_SYMBOL, name, 0);
			out->type = c_type_of_die(&die);
		}
		if (out->storage != STORAGE_NONE)
			return true;
	} while (!dwarf_siblingof(&die, &die));
	return false;
}

bool scope_find_global(const struct debug_info *info, const struct scope *scope, const char *name,
		       struct operand *out)
{
	Dwarf_CU *cursor = NULL;
	Dwarf_Die unit;

	if (!scope->depth)
		return false;
	if (find_in_unit(info, scope, scope->unit, name, out))
		return true;
	while (!info->kernel &&
	       !dwarf_get_units(info->dwarf, cursor, &cursor, NULL, NULL, &unit, NULL))
		if (find_in_unit(info, scope, unit, name, out))
			return true;
	return false;
}

/* On arm64, clang counts a frame's slots upward from the stack pointer that the prologue leaves. */
bool operand_needs_prologue(const struct operand *operand)
{
	return operand->storage == STORAGE_MEMORY &&
	       (ABI_ELF_MACHINE == EM_AARCH64 || strcmp(operand->base, "%sp") != 0 ||
		operand->offset < ABI_RETURN_POP);
}
