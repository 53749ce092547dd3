/* A step by general expressions, as in the PLT and some hand-written code. */
#include "cursor.h"

struct reading {
	const struct cursor *cursor;
	bool left_copy;
};

static bool read_stack(void *context, uint64_t address, uint64_t *word)
{
	struct reading *reading = context;
	bool is_inside = cursor_read(reading->cursor, address, word);

	reading->left_copy |= !is_inside;
	return is_inside;
}

enum step expression_step(struct cursor *cursor, const struct mapping *mapping)
{
	struct object *object = object_of_mapping(cursor->symbols, cursor->space, mapping);
	struct reading reading = { cursor };
	struct frame_view view = { cursor->abi, cursor->value, read_stack, &reading };
	uint64_t ip = cursor->value[cursor->roles.ip] - cursor->in_call, bias, outer[REGISTERS_MAX];

	if (!object || !object_prepare_tables(cursor->symbols, object) || !object->tables ||
	    !mapping_bias(mapping, object, &bias))
		return STEP_FAILED;
	if (!unwind_tables_step(object->tables, ip - bias, &view, outer))
		return reading.left_copy ? STEP_OFF_COPY : STEP_FAILED;
	memcpy(cursor->value, outer, sizeof(outer));
	return STEP_DONE;
}
