#include "types.h"
#include <ttop/base/hash.h>

static void exchange_shape(struct wire *wire, const struct question *question, void *result)
{
	struct c_shape *shape = result;

	if (wire->in_parser)
		*shape = c_type_shape(question->type);
	wire_up_to(wire, shape->class, C_RECORD);
	wire_u64(wire, shape->size);
	wire_flag(wire, shape->is_signed);
	wire_flag(wire, shape->is_char);
	wire_flag(wire, shape->is_const);
	wire_flag(wire, shape->is_enum);
	wire_flag(wire, shape->is_function);
	wire_type(wire, &shape->target);
}

static struct c_shape read_shape(const struct c_type *type)
{
	struct c_shape shape = { C_VOID };

	ask(type->owner, exchange_shape, &shape, .type = type);
	return shape;
}

void wire_member(struct wire *wire, struct c_member *member)
{
	wire_text(wire, &member->name);
	wire_type(wire, &member->type);
	wire_u64(wire, member->bit_offset);
	wire_u32(wire, member->bit_size);
}

static void exchange_members(struct wire *wire, const struct question *question, void *result)
{
	struct c_members *members = result;

	if (wire->in_parser)
		question->type->reader->members(question->type, members);
	wire_vector(wire, members, wire_member);
}

static void read_members(const struct c_type *record, struct c_members *out)
{
	ask(record->owner, exchange_members, out, .type = record);
}

static void exchange_format(struct wire *wire, const struct question *question, void *result)
{
	struct buffer text = { 0 };

	if (wire->in_parser) {
		c_type_format(&text, question->type);
		*(const char **)result = buffer_text(&text);
	}
	wire_name(wire, result);
	buffer_free(&text);
}

static void format_type(struct buffer *out, const struct c_type *type)
{
	const char *text = "";

	ask(type->owner, exchange_format, &text, .type = type);
	buffer_add_text(out, text);
}

/* It counts from 1. */
static uint32_t place_of(struct type_table *types, const struct c_type *type)
{
	uint64_t key = hash_add(hash_add(hash_add(0, (uintptr_t)type->reader), type->id),
				(uintptr_t)type->entry);
	uintptr_t place = (uintptr_t)map_get(&types->places, key);

	if (!place) {
		vector_push(types, *type);
		place = types->count;
		map_put(&types->places, key, (void *)place);
	}
	return (uint32_t)place;
}

void wire_type(struct wire *wire, struct c_type *type)
{
	static const struct c_type_reader reader = { read_shape, read_members, format_type };
	uint32_t place = wire->in_parser && type->reader ? place_of(&wire->types, type) : 0;

	wire_u32(wire, place);
	if (!wire->in_parser)
		*type = place ? (struct c_type){ &reader, wire->file, .id = place } :
				(struct c_type){ 0 };
}
