/* Where DWARF's location expressions put a variable, as far as a probe can follow them. */
#include "src/debuginfo/code/frames.h"
#include "types.h"
#include <ttop/debuginfo/scopes.h>

#define VARIABLES_MAX 4096

static const struct debug_variable nowhere = { .home = HOME_NOWHERE };

static struct debug_variable at(enum variable_home home, uint64_t dwarf_register, uint64_t number)
{
	return (struct debug_variable){ .home = home,
					.dwarf_register = dwarf_register,
					.number = number };
}

static struct debug_variable from_register_operation(const Dwarf_Op *op)
{
	if (op->atom >= DW_OP_reg0 && op->atom <= DW_OP_reg31)
		return at(HOME_REGISTER, op->atom - DW_OP_reg0, 0);
	if (op->atom >= DW_OP_breg0 && op->atom <= DW_OP_breg31)
		return at(HOME_MEMORY, op->atom - DW_OP_breg0, op->number);
	if (op->atom == DW_OP_regx)
		return at(HOME_REGISTER, op->number, 0);
	if (op->atom == DW_OP_bregx)
		return at(HOME_MEMORY, op->number, op->number2);
	return nowhere;
}

static struct debug_variable in_frame(const struct scope *scope, uint64_t offset)
{
	Dwarf_Die function = die_at(scope->file, scope->chain[0]);
	Dwarf_Attribute attribute;
	struct frame_base frame;
	Dwarf_Op *ops;
	size_t count;

	if (!dwarf_attr(&function, DW_AT_frame_base, &attribute) ||
	    dwarf_getlocation_addr(&attribute, scope->address, &ops, &count, 1) != 1 || count != 1)
		return nowhere;

	struct debug_variable base = from_register_operation(ops);

	if (ops->atom == DW_OP_call_frame_cfa &&
	    (frame_base_at(elf_file_eh_frame(scope->file), scope->address, &frame) ||
	     frame_base_at(elf_file_debug_frame(scope->file), scope->address, &frame)))
		base = at(HOME_MEMORY, frame.dwarf_register, (uint64_t)frame.offset);
	if (!base.home)
		return nowhere;
	base = at(HOME_MEMORY, base.dwarf_register, base.number + offset);
	base.needs_prologue = ops->atom != DW_OP_call_frame_cfa;
	return base;
}

/* An expression that ends in DW_OP_stack_value gives the value itself. */
static struct debug_variable computed(const Dwarf_Op *op)
{
	struct debug_variable sum = from_register_operation(op);

	if (op->atom >= DW_OP_lit0 && op->atom <= DW_OP_lit31)
		return at(HOME_CONSTANT, 0, op->atom - DW_OP_lit0);
	if (op->atom >= DW_OP_const1u && op->atom <= DW_OP_consts)
		return at(HOME_CONSTANT, 0, op->number);
	return sum.home == HOME_MEMORY && !sum.number ? at(HOME_REGISTER, sum.dwarf_register, 0) :
							nowhere;
}

static struct debug_variable at_address(Dwarf_Attribute *location, const Dwarf_Op *op)
{
	Dwarf_Addr address = op->number;
	Dwarf_Attribute indexed;

	if (op->atom == DW_OP_addrx &&
	    (dwarf_getlocation_attr(location, op, &indexed) || dwarf_formaddr(&indexed, &address)))
		return nowhere;
	return at(HOME_ADDRESS, 0, address);
}

static struct debug_variable behind(const struct scope *scope, const Dwarf_Op *op)
{
	struct debug_variable pointer =
		op->atom == DW_OP_fbreg ? in_frame(scope, op->number) : from_register_operation(op);

	return pointer.home == HOME_MEMORY ?
		       at(HOME_BEHIND_MEMORY, pointer.dwarf_register, pointer.number) :
		       nowhere;
}

static struct debug_variable in_two_pieces(const Dwarf_Op *ops)
{
	struct debug_variable low = from_register_operation(&ops[0]);
	struct debug_variable high = from_register_operation(&ops[2]);

	if (ops[1].atom != DW_OP_piece || ops[1].number != sizeof(uint64_t) ||
	    ops[3].atom != DW_OP_piece || low.home != HOME_REGISTER || high.home != HOME_REGISTER)
		return nowhere;
	return at(HOME_REGISTER_PAIR, low.dwarf_register, high.dwarf_register);
}

static struct debug_variable locate(const struct scope *scope, Dwarf_Die *die)
{
	Dwarf_Attribute attribute;
	Dwarf_Word number;
	Dwarf_Op *ops;
	size_t count;

	if (!dwarf_formudata(dwarf_attr_integrate(die, DW_AT_const_value, &attribute), &number))
		return at(HOME_CONSTANT, 0, number);
	if (dwarf_hasattr(die, DW_AT_declaration))
		return at(HOME_DECLARED, 0, 0);
	if (!dwarf_attr(die, DW_AT_location, &attribute) ||
	    dwarf_getlocation_addr(&attribute, scope->address, &ops, &count, 1) != 1)
		return nowhere;
	if (count == 2 && ops[1].atom == DW_OP_stack_value)
		return computed(ops);
	if (count == 2 && ops[1].atom == DW_OP_deref)
		return behind(scope, ops);
	if (count != 1)
		return count == 4 ? in_two_pieces(ops) : nowhere;
	if (ops->atom == DW_OP_fbreg)
		return in_frame(scope, ops->number);
	if (ops->atom == DW_OP_addr || ops->atom == DW_OP_addrx)
		return at_address(&attribute, ops);
	return from_register_operation(ops);
}

static struct debug_variable read_variable(const struct scope *scope, Dwarf_Die *die)
{
	struct debug_variable variable = locate(scope, die);

	variable.name = dwarf_diename(die);
	variable.is_parameter = dwarf_tag(die) == DW_TAG_formal_parameter;
	variable.type = c_type_of_die(scope->file, die);
	return variable;
}

static bool is_listed(const struct debug_variables *variables, const char *name)
{
	vector_for_each(variable, variables)
		if (!strcmp(variable->name, name))
			return true;
	return false;
}

static void add_children(const struct scope *scope, Dwarf_Die *parent, size_t *budget,
			 struct debug_variables *out)
{
	die_for_each_child(die, parent) {
		const char *name = dwarf_diename(&die);

		if ((dwarf_tag(&die) != DW_TAG_formal_parameter &&
		     dwarf_tag(&die) != DW_TAG_variable) ||
		    !name || dwarf_hasattr(&die, DW_AT_declaration) || !*budget)
			continue;
		--*budget;
		if (!is_listed(out, name))
			vector_push(out, read_variable(scope, &die));
	}
}

void parser_scope_list_variables(const struct scope *scope, struct debug_variables *out)
{
	size_t budget = VARIABLES_MAX;

	for (size_t i = scope->depth; i-- > scope->owner;) {
		Dwarf_Die die = die_at(scope->file, scope->chain[i]);
		Dwarf_Attribute attribute;

		add_children(scope, &die, &budget, out);
		/* Static variables, and those that a copy has lost, stand only in the original. */
		if (dwarf_formref_die(dwarf_attr(&die, DW_AT_abstract_origin, &attribute), &die))
			add_children(scope, &die, &budget, out);
	}
}

static bool find_in_unit(const struct scope *scope, Dwarf_Die unit, const char *name, bool defined,
			 struct debug_variable *out)
{
	die_for_each_child(die, &unit) {
		const char *own = dwarf_tag(&die) == DW_TAG_variable ? dwarf_diename(&die) : NULL;

		if (!own || strcmp(own, name) != 0)
			continue;
		*out = read_variable(scope, &die);
		if (out->home != HOME_NOWHERE && (out->home != HOME_DECLARED || !defined))
			return true;
	}
	return false;
}

bool parser_scope_find_global(const struct scope *scope, const char *name, bool all_units,
			      struct debug_variable *out)
{
	Dwarf_CU *cursor = NULL;
	Dwarf_Die unit;

	if (!scope->depth)
		return false;
	if (find_in_unit(scope, die_at(scope->file, scope->unit), name, all_units, out))
		return true;
	while (all_units && unit_next(scope->file, &cursor, &unit))
		if (find_in_unit(scope, unit, name, true, out))
			return true;
	return false;
}
