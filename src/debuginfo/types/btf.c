#include <ttop/base/text.h>
#include <ttop/debuginfo/c_type.h>
#include <ttop/kernel/btf.h>

static struct c_type type_of(const struct kernel_types *btf, ktype_id id);

/* The reader describes only what lies below qualifiers, but spells them. */
static bool is_const(const struct c_type *type)
{
	struct buffer name = { 0 };
	bool result;

	ktype_format(&name, type->owner, type->id);
	result = starts_with(buffer_text(&name), "const ");
	buffer_free(&name);
	return result;
}

static struct c_shape read_shape(const struct c_type *type)
{
	static const enum c_class classes[] = {
		[KTYPE_VOID] = C_VOID,	   [KTYPE_INTEGER] = C_INTEGER, [KTYPE_BOOL] = C_INTEGER,
		[KTYPE_ENUM] = C_INTEGER,  [KTYPE_POINTER] = C_POINTER, [KTYPE_ARRAY] = C_ARRAY,
		[KTYPE_STRUCT] = C_RECORD, [KTYPE_OTHER] = C_VOID,
	};
	struct ktype described = ktype_describe(type->owner, type->id);

	return (struct c_shape){
		.class = classes[described.kind],
		.size = described.size,
		.is_signed = described.is_signed,
		.is_char = described.is_char,
		.is_const = described.is_char && is_const(type),
		.target = type_of(type->owner, described.target),
		.is_enum = described.kind == KTYPE_ENUM,
		.is_function = described.is_function,
	};
}

static void take_members(const struct kernel_types *btf, struct ktype_members *members,
			 struct c_members *out)
{
	vector_for_each(member, members)
		vector_push(out, (struct c_member){ member->name, type_of(btf, member->type),
						    member->bit_offset, member->bit_size });
	vector_free(members);
}

static void read_members(const struct c_type *record, struct c_members *out)
{
	struct ktype_members members = { 0 };
	uint64_t value;
	const char *name;

	for (size_t i = 0; (name = ktype_constant(record->owner, record->id, i, &value)); i++)
		vector_push(out, (struct c_member){ name, .bit_offset = value });
	ktype_list_members(record->owner, record->id, &members);
	take_members(record->owner, &members, out);
}

static void format_type(struct buffer *out, const struct c_type *type)
{
	ktype_format(out, type->owner, type->id);
}

static struct c_type type_of(const struct kernel_types *btf, ktype_id id)
{
	static const struct c_type_reader reader = { read_shape, read_members, format_type };

	return (struct c_type){ .reader = id ? &reader : NULL, .owner = btf, .id = id };
}

bool c_signature_of_btf(const struct kernel_types *btf, const char *function,
			struct c_signature *out)
{
	struct ktype_members parameters = { 0 };
	ktype_id result;

	if (!kernel_types_find_function(btf, function, &result, &parameters))
		return false;
	out->result = type_of(btf, result);
	take_members(btf, &parameters, &out->parameters);
	return true;
}
