#include <dwarf.h>

#include "c_type.h"

static Dwarf_Word number_of(Dwarf_Die *die, unsigned int name, Dwarf_Word absent)
{
	Dwarf_Attribute attribute;
	Dwarf_Word number;

	return dwarf_formudata(dwarf_attr_integrate(die, name, &attribute), &number) ? absent :
										       number;
}

static bool follow(Dwarf_Die *die, unsigned int name, Dwarf_Die *out)
{
	Dwarf_Attribute attribute;

	return dwarf_formref_die(dwarf_attr_integrate(die, name, &attribute), out);
}

/* Steps past typedefs and qualifiers. False at void. */
static bool peel(Dwarf_Die *die, bool *is_const)
{
	for (int depth = 0; depth < C_TYPE_MAX_DEPTH; depth++) {
		int tag = dwarf_tag(die);

		if (tag != DW_TAG_typedef && tag != DW_TAG_const_type &&
		    tag != DW_TAG_volatile_type && tag != DW_TAG_restrict_type &&
		    tag != DW_TAG_atomic_type)
			return true;
		*is_const |= tag == DW_TAG_const_type;
		if (!follow(die, DW_AT_type, die))
			return false;
	}
	return false;
}

static void read_encoding(Dwarf_Die *die, struct c_shape *shape)
{
	Dwarf_Word encoding = number_of(die, DW_AT_encoding, DW_ATE_signed);
	const char *name = dwarf_diename(die);

	shape->class =
		encoding == DW_ATE_float || encoding == DW_ATE_complex_float ? C_FLOAT : C_INTEGER;
	shape->is_signed = encoding == DW_ATE_signed || encoding == DW_ATE_signed_char;
	shape->is_char = name && !strcmp(name, "char");
}

static bool has_several_dimensions(Dwarf_Die *array)
{
	Dwarf_Die range;

	return !dwarf_child(array, &range) && !dwarf_siblingof(&range, &range);
}

static struct c_shape read_shape(const struct c_type *type)
{
	struct c_shape shape = { C_VOID };
	Dwarf_Die die = type->die;
	Dwarf_Word size;

	if (!peel(&die, &shape.is_const))
		return shape;
	shape.size = number_of(&die, DW_AT_byte_size, 0);
	switch (dwarf_tag(&die)) {
	case DW_TAG_base_type:
	case DW_TAG_enumeration_type:
		read_encoding(&die, &shape);
		break;
	case DW_TAG_pointer_type:
	case DW_TAG_reference_type:
	case DW_TAG_rvalue_reference_type:
		shape.class = C_POINTER;
		shape.size = sizeof(void *);
		shape.target = c_type_of_die(&die);
		break;
	case DW_TAG_array_type:
		shape.class = C_ARRAY;
		shape.size = dwarf_aggregate_size(&die, &size) ? 0 : size;
		/* The rows of a matrix have no type of their own to index by. */
		if (!has_several_dimensions(&die))
			shape.target = c_type_of_die(&die);
		break;
	case DW_TAG_structure_type:
	case DW_TAG_class_type:
	case DW_TAG_union_type:
		shape.class = C_RECORD;
		break;
	default:
		break;
	}
	return shape;
}

static uint64_t member_byte_offset(Dwarf_Die *die)
{
	Dwarf_Attribute attribute;
	Dwarf_Op *operations;
	size_t count;

	/* libdw gives a constant as an expression too. */
	if (!dwarf_attr(die, DW_AT_data_member_location, &attribute) ||
	    dwarf_getlocation(&attribute, &operations, &count) || count != 1)
		return number_of(die, DW_AT_data_member_location, 0);
	return operations[0].number;
}

static struct c_member read_member(Dwarf_Die *die)
{
	struct c_member member = {
		.name = dwarf_diename(die),
		.type = c_type_of_die(die),
		.bit_offset = number_of(die, DW_AT_data_bit_offset, 8 * member_byte_offset(die)),
		.bit_size = (uint32_t)number_of(die, DW_AT_bit_size, 0),
	};

	/* Before DWARF 5, bits count from the most significant one. */
	if (dwarf_hasattr(die, DW_AT_bit_offset))
		member.bit_offset +=
			8 * number_of(die, DW_AT_byte_size, c_type_shape(&member.type).size) -
			number_of(die, DW_AT_bit_offset, 0) - member.bit_size;
	return member;
}

static void read_members(const struct c_type *record, struct c_members *out)
{
	Dwarf_Die die = record->die;
	bool is_const = false;

	if (!peel(&die, &is_const) || dwarf_child(&die, &die))
		return;
	do {
		int tag = dwarf_tag(&die);

		if ((tag == DW_TAG_member || tag == DW_TAG_inheritance) &&
		    !dwarf_hasattr(&die, DW_AT_declaration))
			vector_push(out, read_member(&die));
	} while (!dwarf_siblingof(&die, &die));
}

static void format_die(struct buffer *out, Dwarf_Die *die, int depth)
{
	const char *name = dwarf_diename(die), *suffix = "";
	Dwarf_Die inner;

	switch (dwarf_tag(die)) {
	case DW_TAG_structure_type:
		buffer_printf(out, "struct %s", name ?: "{...}");
		return;
	case DW_TAG_union_type:
		buffer_printf(out, "union %s", name ?: "{...}");
		return;
	case DW_TAG_enumeration_type:
		buffer_printf(out, "enum %s", name ?: "{...}");
		return;
	case DW_TAG_subroutine_type:
		name = "function";
		break;
	case DW_TAG_const_type:
		buffer_add_text(out, "const ");
		break;
	case DW_TAG_pointer_type:
		suffix = " *";
		break;
	case DW_TAG_reference_type:
		suffix = " &";
		break;
	case DW_TAG_array_type:
		suffix = "[]";
		break;
	default:
		break;
	}
	if (name) {
		buffer_add_text(out, name);
		return;
	}
	if (depth < C_TYPE_MAX_DEPTH && follow(die, DW_AT_type, &inner))
		format_die(out, &inner, depth + 1);
	else
		buffer_add_text(out, "void");
	buffer_add_text(out, suffix);
}

static void format_type(struct buffer *out, const struct c_type *type)
{
	Dwarf_Die die = type->die;

	format_die(out, &die, 0);
}

struct c_type c_type_of_die(Dwarf_Die *die)
{
	static const struct c_type_reader reader = { read_shape, read_members, format_type };
	struct c_type type = { 0 };

	if (follow(die, DW_AT_type, &type.die))
		type.reader = &reader;
	return type;
}

void c_signature_of_die(Dwarf_Die *function, struct c_signature *out)
{
	Dwarf_Die die = *function;

	out->result = c_type_of_die(function);
	/* A concrete copy may drop or reorder parameters. */
	if (dwarf_hasattr(function, DW_AT_abstract_origin))
		follow(function, DW_AT_abstract_origin, &die);
	if (dwarf_child(&die, &die))
		return;
	do {
		if (dwarf_tag(&die) == DW_TAG_formal_parameter)
			vector_push(&out->parameters,
				    (struct c_member){ dwarf_diename(&die), c_type_of_die(&die) });
	} while (!dwarf_siblingof(&die, &die));
}
