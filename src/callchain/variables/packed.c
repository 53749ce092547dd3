/* Recordings hold this layout: for each variable a head, then three strings with their NULs. */
#include "packed.h"

#include <ttop/base/escape.h>

struct packed_variable {
	uint16_t frame;
	uint8_t inline_depth, is_argument;
};

void variable_pack(struct buffer *out, size_t frame, size_t inline_depth,
		   const struct variable *variable)
{
	struct packed_variable head = { (uint16_t)frame, (uint8_t)inline_depth,
					variable->is_argument };

	buffer_add(out, &head, sizeof(head));
	buffer_add(out, variable->name, strlen(variable->name) + 1);
	buffer_add(out, variable->type, strlen(variable->type) + 1);
	buffer_add(out, variable->value, strlen(variable->value) + 1);
}

static bool is_machine_code(const struct frame *frame)
{
	return !frame->location->kernel && !frame->location->language;
}

/* A string has a NUL after its last byte, so a damaged one ends too. */
static const char *take_text(const struct string *packed, size_t *cursor)
{
	const char *text = packed->text + *cursor;

	*cursor = MIN(*cursor + strlen(text) + 1, packed->length);
	return text;
}

bool variables_next(const struct string *packed, const struct stack *stack,
		    const struct stack_line *line, size_t *cursor, struct variable *out)
{
	const struct location *location = location_latest(line->frame->location);
	struct packed_variable head;
	size_t frame = 0;

	if (!packed || !is_machine_code(line->frame) || !location_is_named(location))
		return false;
	for (const struct frame *at = stack->frames; at < line->frame; at++)
		frame += is_machine_code(at);
	while (packed->length - *cursor >= sizeof(head)) {
		memcpy(&head, packed->text + *cursor, sizeof(head));
		*cursor += sizeof(head);
		out->name = take_text(packed, cursor);
		out->type = take_text(packed, cursor);
		out->value = take_text(packed, cursor);
		out->is_argument = head.is_argument;
		if (head.frame == frame && head.inline_depth < location->name_count &&
		    line->name == &location->names[head.inline_depth])
			return true;
	}
	return false;
}

void variable_format(struct buffer *out, const struct variable *variable)
{
	escape_c_string(out, variable->name);
	buffer_add_text(out, " = ");
	escape_message(out, variable->value);
}
