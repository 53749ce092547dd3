#include <inttypes.h>
#include <ttop/debuginfo/c_type.h>

#define UNNAMED_DEPTH_MAX 8

/* @budget counts unnamed members too, since damaged types can contain themselves. */
static void add_members(const struct c_type *record, uint64_t bit_offset, int depth, size_t *budget,
			struct c_members *out)
{
	struct c_members own = { 0 };

	if (depth > UNNAMED_DEPTH_MAX || c_type_shape(record).class != C_RECORD)
		return;
	record->reader->members(record, &own);
	vector_for_each(member, &own) {
		if (!*budget)
			break;
		--*budget;
		member->bit_offset += bit_offset;
		if (member->name)
			vector_push(out, *member);
		else
			add_members(&member->type, member->bit_offset, depth + 1, budget, out);
	}
	vector_free(&own);
}

void c_record_members(const struct c_type *record, struct c_members *out)
{
	add_members(record, 0, 0, &(size_t){ C_MEMBERS_MAX }, out);
}

void c_enum_constants(const struct c_type *type, struct c_members *out)
{
	if (c_type_shape(type).is_enum)
		type->reader->members(type, out);
}

bool c_type_is_text(const struct c_type *type)
{
	struct c_shape shape = c_type_shape(type), target = c_type_shape(&shape.target);

	return target.is_char && (shape.class == C_ARRAY || target.is_const);
}

static struct c_shape read_shape(const struct c_type *type)
{
	int32_t size = (int32_t)type->id;

	return (struct c_shape){ C_INTEGER, (uint64_t)abs(size), size < 0 };
}

static void format_type(struct buffer *out, const struct c_type *type)
{
	struct c_shape shape = read_shape(type);

	buffer_printf(out, "%c%" PRIu64, shape.is_signed ? 's' : 'u', 8 * shape.size);
}

struct c_type c_type_integer(int32_t size)
{
	static const struct c_type_reader reader = { read_shape, NULL, format_type };

	return (struct c_type){ .reader = &reader, .id = (uint32_t)size };
}
