/* Makes DWARF's location expressions independent of the file that they came from. */
#include "locations.h"

static bool add_op(struct location_expression *out, uint8_t atom, uint64_t number, uint64_t number2)
{
	if (out->count == LOCATION_OPS_MAX)
		return false;
	out->ops[out->count++] = (struct location_op){ atom, number, number2 };
	return true;
}

static bool add_constant(struct location_expression *out, uint64_t number)
{
	return add_op(out, DW_OP_constu, number, 0) && add_op(out, DW_OP_stack_value, 0, 0);
}

static bool add_block(struct location_expression *out, const Dwarf_Block *block)
{
	uint64_t number = 0;

	if (block->length > sizeof(number))
		return false;
	memcpy(&number, block->data, block->length);
	return add_constant(out, number);
}

int register_of_attribute(Dwarf_Attribute *attribute)
{
	Dwarf_Op *ops;
	size_t count;

	if (!attribute || dwarf_getlocation(attribute, &ops, &count) || count != 1 ||
	    ops->atom < DW_OP_reg0 || ops->atom > DW_OP_reg31)
		return -1;
	return ops->atom - DW_OP_reg0;
}

static bool translate(Dwarf_Attribute *attribute, const Dwarf_Op *op,
		      struct location_expression *out)
{
	Dwarf_Attribute operand;
	Dwarf_Block block;
	Dwarf_Addr address;
	int number;

	switch (op->atom) {
	case DW_OP_addrx:
	case DW_OP_GNU_addr_index:
		return !dwarf_getlocation_attr(attribute, op, &operand) &&
		       !dwarf_formaddr(&operand, &address) && add_op(out, DW_OP_addr, address, 0);
	case DW_OP_entry_value:
	case DW_OP_GNU_entry_value:
		return !dwarf_getlocation_attr(attribute, op, &operand) &&
		       (number = register_of_attribute(&operand)) >= 0 &&
		       add_op(out, DW_OP_entry_value, (uint64_t)number, 0);
	case DW_OP_implicit_value:
		return !dwarf_getlocation_implicit_value(attribute, op, &block) &&
		       add_block(out, &block);
	case DW_OP_GNU_uninit:
		return true;
	default:
		return add_op(out, op->atom, op->number, op->number2);
	}
}

void location_of_attribute(Dwarf_Attribute *attribute, uint64_t address,
			   struct location_expression *out)
{
	Dwarf_Op *ops = NULL;
	size_t count = 0;
	int found = attribute ? dwarf_getlocation_addr(attribute, address, &ops, &count, 1) : 0;

	out->is_unknown = found < 0;
	for (size_t i = 0; found == 1 && i < count && !out->is_unknown; i++)
		out->is_unknown = !translate(attribute, &ops[i], out);
}

/* A number of fixed size is left as its bytes are, since only the type says if it has a sign. */
void location_of_variable(Dwarf_Die *die, uint64_t address, struct location_expression *out)
{
	Dwarf_Attribute attribute;
	Dwarf_Block block;
	Dwarf_Word number;

	if (dwarf_attr(die, DW_AT_location, &attribute))
		location_of_attribute(&attribute, address, out);
	else if (!dwarf_attr_integrate(die, DW_AT_const_value, &attribute))
		return;
	else if (!dwarf_formblock(&attribute, &block))
		out->is_unknown = !add_block(out, &block);
	else
		out->is_unknown =
			dwarf_formudata(&attribute, &number) || !add_constant(out, number);
}
