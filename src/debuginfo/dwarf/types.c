#include "types.h"

/* Damaged descriptions can refer to themselves. */
#define C_TYPE_MAX_DEPTH 24
#define PARAMETERS_MAX 256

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
		if (!die_follow(die, DW_AT_type, die))
			return false;
	}
	return false;
}

static void read_encoding(Dwarf_Die *die, struct c_shape *shape)
{
	Dwarf_Word encoding = die_number(die, DW_AT_encoding, DW_ATE_signed);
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
	Dwarf_Die die = die_at(type->owner, type->entry);
	Dwarf_Word size;

	if (!peel(&die, &shape.is_const))
		return shape;
	shape.size = die_number(&die, DW_AT_byte_size, 0);
	switch (dwarf_tag(&die)) {
	case DW_TAG_base_type:
	case DW_TAG_enumeration_type:
		read_encoding(&die, &shape);
		shape.is_enum = dwarf_tag(&die) == DW_TAG_enumeration_type;
		break;
	case DW_TAG_subroutine_type:
		shape.is_function = true;
		break;
	case DW_TAG_pointer_type:
	case DW_TAG_reference_type:
	case DW_TAG_rvalue_reference_type:
		shape.class = C_POINTER;
		shape.size = sizeof(void *);
		shape.target = c_type_of_die(type->owner, &die);
		break;
	case DW_TAG_array_type:
		shape.class = C_ARRAY;
		shape.size = dwarf_aggregate_size(&die, &size) ? 0 : size;
		/* The rows of a matrix have no type of their own to index by. */
		if (!has_several_dimensions(&die))
			shape.target = c_type_of_die(type->owner, &die);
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
		return die_number(die, DW_AT_data_member_location, 0);
	return operations[0].number;
}

static struct c_member read_member(const struct elf_file *file, Dwarf_Die *die)
{
	struct c_member member = {
		.name = dwarf_diename(die),
		.type = c_type_of_die(file, die),
		.bit_offset = die_number(die, DW_AT_data_bit_offset, 8 * member_byte_offset(die)),
		.bit_size = (uint32_t)die_number(die, DW_AT_bit_size, 0),
	};

	/* Before DWARF 5, bits count from the most significant one. */
	if (dwarf_hasattr(die, DW_AT_bit_offset))
		member.bit_offset +=
			8 * die_number(die, DW_AT_byte_size, c_type_shape(&member.type).size) -
			die_number(die, DW_AT_bit_offset, 0) - member.bit_size;
	return member;
}

static void read_members(const struct c_type *record, struct c_members *out)
{
	Dwarf_Die die = die_at(record->owner, record->entry);
	bool is_const = false;

	if (!peel(&die, &is_const))
		return;
	die_for_each_child(child, &die) {
		int tag = dwarf_tag(&child);

		if ((tag == DW_TAG_member || tag == DW_TAG_inheritance) &&
		    !dwarf_hasattr(&child, DW_AT_declaration))
			vector_push(out, read_member(record->owner, &child));
		if (tag == DW_TAG_enumerator && dwarf_diename(&child))
			vector_push(out,
				    (struct c_member){ dwarf_diename(&child),
						       .bit_offset = die_number(
							       &child, DW_AT_const_value, 0) });
		if (out->count == C_MEMBERS_MAX)
			break;
	}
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
	if (depth < C_TYPE_MAX_DEPTH && die_follow(die, DW_AT_type, &inner))
		format_die(out, &inner, depth + 1);
	else
		buffer_add_text(out, "void");
	buffer_add_text(out, suffix);
}

static void format_type(struct buffer *out, const struct c_type *type)
{
	Dwarf_Die die = die_at(type->owner, type->entry);

	format_die(out, &die, 0);
}

struct c_type c_type_of_die(const struct elf_file *file, Dwarf_Die *die)
{
	static const struct c_type_reader reader = { read_shape, read_members, format_type };
	Dwarf_Die type;

	if (!die_follow(die, DW_AT_type, &type))
		return (struct c_type){ 0 };
	return (struct c_type){ &reader, file, type.addr };
}

void c_signature_of_die(const struct elf_file *file, Dwarf_Die *function, struct c_signature *out)
{
	Dwarf_Die original = *function;

	out->result = c_type_of_die(file, function);
	/* A concrete copy may drop or reorder parameters. */
	if (dwarf_hasattr(function, DW_AT_abstract_origin))
		die_follow(function, DW_AT_abstract_origin, &original);
	die_for_each_child(die, &original)
		if (dwarf_tag(&die) == DW_TAG_formal_parameter &&
		    out->parameters.count < PARAMETERS_MAX)
			vector_push(&out->parameters,
				    (struct c_member){ dwarf_diename(&die),
						       c_type_of_die(file, &die) });
}
