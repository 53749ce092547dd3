/* Reads what an event holds for the inspector. It may come from a damaged recording. */
#include "unpack.h"

#include <ttop/arch/register_names.h>
#include <ttop/base/escape.h>

#include "packed.h"

uint64_t fault_number(const struct event *event, size_t slot)
{
	struct value value = event_value(event, slot);

	return value.kind == VALUE_NONE || value_is_string(value) ? 0 : value.as.number;
}

bool fault_is_access(const struct event *event)
{
	const char *signal = value_text(event_value(event, FAULT_SIGNAL));

	return !signal || !strcmp(signal, "SIGSEGV") || !strcmp(signal, "SIGBUS");
}

bool fault_next_message_line(const struct event *event, const char **line, size_t *length)
{
	struct value message = event_value(event, FAULT_MESSAGE);
	const char *text = value_text(message), *end;

	if (!text)
		return false;
	end = text + message.as.string->length;
	if (*line && *line + *length == end)
		return false;
	*line = *line ? *line + *length + 1 : text;
	*length =
		(size_t)(((const char *)memchr(*line, '\n', (size_t)(end - *line)) ?: end) - *line);
	return true;
}

static const struct string *bytes_in(const struct event *event, enum fault_slot slot)
{
	struct value value = event_value(event, slot);

	return value.kind == VALUE_BYTES ? value.as.string : NULL;
}

/* The registers are the last fields of a type, and the name of the first tells the ABI. */
static enum abi abi_of(const struct event_type *type)
{
	for (enum abi abi = ABI_X86_64; abi <= ABI_ARM32; abi++) {
		size_t count;
		const struct register_name *names = register_names(abi, &count);

		if (count && type->field_count >= count &&
		    !strcmp(type->fields[type->field_count - count].name, names[0].name))
			return abi;
	}
	return ABI_NONE;
}

bool fault_registers(const struct event *event, struct registers *out)
{
	const struct register_name *names;
	size_t count;

	*out = (struct registers){ abi_of(event->type) };
	names = register_names(out->abi, &count);
	for (size_t i = 0; i < count; i++)
		out->value[names[i].index] = fault_number(event, FAULT_FIRST_REGISTER + i);
	return count;
}

static bool format_place(struct buffer *out, const struct string *places, uint64_t pointer,
			 bool is_path)
{
	struct packed_place place;

	for (size_t at = 0; places && places->length - at >= sizeof(place);
	     at += place.name_length) {
		const char *name, *slash;

		memcpy(&place, places->text + at, sizeof(place));
		at += sizeof(place);
		if (place.name_length > places->length - at)
			break;
		if (pointer < place.start || pointer >= place.end)
			continue;
		name = places->text + at;
		slash = is_path ? memrchr(name, '/', place.name_length) : NULL;
		escape_text(out, slash ? slash + 1 : name,
			    place.name_length - (slash ? (size_t)(slash + 1 - name) : 0));
		if (is_path || place.offset) {
			buffer_add_char(out, '+');
			buffer_add_hex(out, place.offset + pointer - place.start);
		}
		return true;
	}
	return false;
}

void fault_format_pointer(struct buffer *out, const struct event *event, uint64_t pointer)
{
	if (!format_place(out, bytes_in(event, FAULT_POINTED_SYMBOLS), pointer, false))
		format_place(out, bytes_in(event, FAULT_POINTED_MAPPINGS), pointer, true);
}

void fault_code(const struct event *event, struct code_window *out)
{
	const struct string *bytes = bytes_in(event, FAULT_CODE);
	struct registers registers;
	struct packed_code packed;

	*out = (struct code_window){ 0 };
	if (!bytes || bytes->length < sizeof(packed) || !fault_registers(event, &registers))
		return;
	memcpy(&packed, bytes->text, sizeof(packed));
	*out = (struct code_window){
		.abi = (enum abi)packed.abi,
		.ip = registers_ip(&registers),
		.bytes = (const uint8_t *)bytes->text + sizeof(packed),
		.size = bytes->length - sizeof(packed),
		.before = packed.before,
		.begins_function = packed.begins_function,
	};
}

bool fault_unpack_stack(const char *packed, size_t size, struct fault_stack *out)
{
	struct packed_stack head;
	size_t at = sizeof(head);

	if (size < sizeof(head))
		return false;
	memcpy(&head, packed, sizeof(head));
	if (head.frame_count > (size - at) / sizeof(uint64_t))
		return false;
	out->start = head.start;
	for (size_t i = 0; i < head.frame_count; i++, at += sizeof(uint64_t)) {
		uint64_t start;

		memcpy(&start, packed + at, sizeof(start));
		vector_push(&out->frame_starts, start);
	}
	buffer_add(&out->bytes, packed + at, size - at);
	return true;
}

void fault_stack_free(struct fault_stack *stack)
{
	vector_free(&stack->frame_starts);
	buffer_free(&stack->bytes);
}
