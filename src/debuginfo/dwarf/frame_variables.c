/* Lists the arguments and locals at an address, and what the call there passes on. */
#include "locations.h"
#include "types.h"
#include <stdio.h>

#define ENTRIES_MAX 2048
#define VARIABLES_MAX 48 /* of one function or block */
#define CHILDREN_MAX 4096
#define MEMBERS_MAX 12
#define ENUMERATORS_MAX 256

struct listing {
	struct elf_file *file;
	uint64_t address;
	struct frame_entries *out;
	struct frame_entry overflow;
};

/* The entry is valid until the next one is added. */
static struct frame_entry *add_entry(struct listing *listing, enum frame_entry_kind kind,
				     const char *name, uint64_t number)
{
	struct frame_entries *out = listing->out;
	struct frame_entry *entry = &listing->overflow;

	if (out->count < ENTRIES_MAX) {
		vector_reserve(out, out->count + 1);
		entry = &out->items[out->count++];
	}
	memset(entry, 0, sizeof(*entry));
	entry->kind = (uint8_t)kind;
	entry->number = number;
	snprintf(entry->name, sizeof(entry->name), "%s", name ?: "");
	return entry;
}

/* What lies under typedefs and qualifiers. False for void. */
static bool peel(const struct listing *listing, const struct c_type *type, Dwarf_Die *out)
{
	*out = type->reader ? die_at(listing->file, type->entry) : (Dwarf_Die){ 0 };
	return out->addr && !dwarf_peel_type(out, out);
}

static enum value_form form_of(const struct listing *listing, const struct c_type *type)
{
	struct c_shape shape = c_type_shape(type);
	Dwarf_Die die;

	if (!peel(listing, type, &die))
		return FORM_OTHER;
	switch (shape.class) {
	case C_INTEGER:
		if (die_number(&die, DW_AT_encoding, 0) == DW_ATE_boolean)
			return FORM_BOOL;
		return shape.is_char ? FORM_CHAR : shape.is_signed ? FORM_SIGNED : FORM_UNSIGNED;
	case C_FLOAT:
		return die_number(&die, DW_AT_encoding, 0) == DW_ATE_float ? FORM_FLOAT :
									     FORM_OTHER;
	case C_POINTER:
		return c_type_shape(&shape.target).is_char ? FORM_TEXT_POINTER : FORM_POINTER;
	case C_ARRAY:
		return c_type_shape(&shape.target).is_char ? FORM_TEXT_ARRAY : FORM_COMPOUND;
	case C_RECORD:
		return FORM_COMPOUND;
	default:
		return FORM_OTHER;
	}
}

static void add_enumerators(struct listing *listing, const struct c_type *type)
{
	size_t budget = ENUMERATORS_MAX;
	Dwarf_Die die;

	if (!peel(listing, type, &die) || dwarf_tag(&die) != DW_TAG_enumeration_type)
		return;
	die_for_each_child(child, &die) {
		if (!budget--)
			break;
		if (dwarf_tag(&child) == DW_TAG_enumerator)
			add_entry(listing, ENTRY_ENUMERATOR, dwarf_diename(&child),
				  die_number(&child, DW_AT_const_value, 0));
	}
}

static void add_member(struct listing *listing, const struct c_member *member)
{
	struct frame_entry *entry =
		add_entry(listing, ENTRY_MEMBER, member->name, member->bit_offset / 8);

	entry->form = (uint8_t)(member->bit_size ? FORM_OTHER : form_of(listing, &member->type));
	entry->size = c_type_shape(&member->type).size;
	add_enumerators(listing, &member->type);
}

static void add_members(struct listing *listing, const struct c_type *type)
{
	struct c_shape shape = c_type_shape(type);
	uint64_t stride = shape.class == C_ARRAY ? c_type_shape(&shape.target).size : 0;
	struct c_members members = { 0 };

	if (shape.class == C_RECORD)
		c_record_members(type, &members);
	for (uint64_t i = 0; stride && i < shape.size / stride && i <= MEMBERS_MAX; i++)
		vector_push(&members, (struct c_member){ .type = shape.target,
							 .bit_offset = 8 * i * stride });
	for (size_t i = 0; i < MIN(members.count, MEMBERS_MAX); i++)
		add_member(listing, &members.items[i]);
	if (members.count > MEMBERS_MAX)
		add_entry(listing, ENTRY_MORE, NULL, 0);
	vector_free(&members);
}

static void add_variable(struct listing *listing, Dwarf_Die *die, size_t inline_depth)
{
	struct c_type type = c_type_of_die(listing->file, die);
	struct location_expression where = { 0 };
	struct buffer type_name = { 0 };
	struct frame_entry *entry;

	location_of_variable(die, listing->address, &where);
	/* A static variable is not on the stack, which is all that is copied. */
	if (where.count == 1 && where.ops[0].atom == DW_OP_addr)
		return;
	entry = add_entry(listing,
			  dwarf_tag(die) == DW_TAG_formal_parameter ? ENTRY_ARGUMENT : ENTRY_LOCAL,
			  dwarf_diename(die), 0);
	entry->inline_depth = (uint8_t)inline_depth;
	entry->form = (uint8_t)form_of(listing, &type);
	entry->size = c_type_shape(&type).size;
	entry->where = where;
	c_type_format(&type_name, &type);
	snprintf(entry->type, sizeof(entry->type), "%s", buffer_text(&type_name));
	buffer_free(&type_name);
	if (entry->form == FORM_COMPOUND)
		add_members(listing, &type);
	else
		add_enumerators(listing, &type);
}

struct declared {
	Dwarf_Off order; /* of the declaration, since a copy may list its variables in any order */
	Dwarf_Die die;
};

static int compare_declared(const void *a, const void *b)
{
	return COMPARE(((const struct declared *)a)->order, ((const struct declared *)b)->order);
}

static size_t collect_variables(Dwarf_Die *parent, struct declared *found, size_t count)
{
	size_t budget = CHILDREN_MAX;

	die_for_each_child(die, parent) {
		int tag = dwarf_tag(&die);
		Dwarf_Die origin = die;
		size_t known = 0;

		if (!budget-- || count == VARIABLES_MAX)
			break;
		if ((tag != DW_TAG_formal_parameter && tag != DW_TAG_variable) ||
		    !dwarf_diename(&die) || dwarf_hasattr(&die, DW_AT_declaration) ||
		    (tag == DW_TAG_variable && die_number(&die, DW_AT_decl_line, 0) == 0))
			continue;
		die_follow(&die, DW_AT_abstract_origin, &origin);
		while (known < count && found[known].order != dwarf_dieoffset(&origin))
			known++;
		if (known == count)
			found[count++] = (struct declared){ dwarf_dieoffset(&origin), die };
	}
	return count;
}

static void add_variables_of(struct listing *listing, Dwarf_Die *scope, size_t inline_depth)
{
	struct declared found[VARIABLES_MAX];
	size_t count = collect_variables(scope, found, 0);
	Dwarf_Die origin;

	/* Those that a copy has lost stand only in the original. */
	if (die_follow(scope, DW_AT_abstract_origin, &origin))
		count = collect_variables(&origin, found, count);
	qsort(found, count, sizeof(*found), compare_declared);
	for (size_t i = 0; i < count; i++)
		add_variable(listing, &found[i].die, inline_depth);
}

/* DWARF 5 took these over from GNU's extension, under other numbers. */
static Dwarf_Attribute *either_attribute(Dwarf_Die *die, unsigned int name, unsigned int gnu_name,
					 Dwarf_Attribute *out)
{
	return dwarf_attr(die, name, out) ?: dwarf_attr(die, gnu_name, out);
}

static const char *name_of_function(Dwarf_Die *die)
{
	return die_text(die, DW_AT_linkage_name) ?: dwarf_diename(die);
}

static void add_call_values(struct listing *listing, Dwarf_Die *call)
{
	size_t budget = VARIABLES_MAX;
	Dwarf_Attribute attribute;
	Dwarf_Die callee;

	if (!dwarf_formref_die(
		    either_attribute(call, DW_AT_call_origin, DW_AT_abstract_origin, &attribute),
		    &callee))
		return;
	die_for_each_child(die, call) {
		int number = register_of_attribute(dwarf_attr(&die, DW_AT_location, &attribute));

		if (!budget--)
			break;
		if (number >= 0)
			location_of_attribute(
				either_attribute(&die, DW_AT_call_value, DW_AT_GNU_call_site_value,
						 &attribute),
				listing->address,
				&add_entry(listing, ENTRY_CALL_VALUE, name_of_function(&callee),
					   (uint64_t)number)
					 ->where);
	}
}

static void find_call(struct listing *listing, Dwarf_Die *scope)
{
	size_t budget = CHILDREN_MAX;

	die_for_each_child(die, scope) {
		int tag = dwarf_tag(&die);
		Dwarf_Attribute attribute;
		Dwarf_Addr returns_to;

		if (!budget--)
			break;
		if ((tag == DW_TAG_call_site || tag == DW_TAG_GNU_call_site) &&
		    !dwarf_formaddr(
			    either_attribute(&die, DW_AT_call_return_pc, DW_AT_low_pc, &attribute),
			    &returns_to) &&
		    returns_to == listing->address + 1)
			add_call_values(listing, &die);
	}
}

void parser_frame_variables(struct elf_file *file, uint64_t address, bool in_call,
			    struct frame_entries *out)
{
	struct listing listing = { file, address, out };
	Dwarf_Die unit, scopes[NAMES_MAX];
	Dwarf_Attribute attribute;
	size_t count, inline_depth = 0;

	file->for_naming = false;
	count = unit_at(file, address, &unit) ?
			unit_scopes_at(file, &unit, address, true, scopes, NAMES_MAX) :
			0;
	if (!count)
		return;
	location_of_attribute(
		dwarf_attr(scopes, DW_AT_frame_base, &attribute), address,
		&add_entry(&listing, ENTRY_FUNCTION, name_of_function(scopes), 0)->where);
	for (size_t i = count; in_call && i--;)
		find_call(&listing, &scopes[i]);
	/* Function by function from the innermost, and in each from its arguments inward. */
	for (size_t end = count, start = count; start--;) {
		if (start && dwarf_tag(&scopes[start]) == DW_TAG_lexical_block)
			continue;
		for (size_t i = start; i < end; i++)
			add_variables_of(&listing, &scopes[i], inline_depth);
		end = start;
		inline_depth++;
	}
}
