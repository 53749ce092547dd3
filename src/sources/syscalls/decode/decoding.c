/* Leads from a value to those within it, and from a choice to its case. */
#include <ttop/base/escape.h>

#include "decoders.h"

enum value_kind decode_as(struct decoding *d, const struct argument_type *type)
{
	d->type = type;
	if (!d->bytes.data) {
		d->width = size_of(d, type);
		d->number = low_bytes(d->number, d->width);
	}
	return d->decoders[type->decoder](d);
}

enum value_kind decode_as_named(struct decoding *d, const char *type)
{
	return decode_as(d, argument_type_find(type));
}

struct decoding decoding_within(const struct decoding *d, const struct argument_type *type,
				struct view bytes)
{
	struct decoding inner = *d;

	inner.type = type;
	inner.bytes = bytes;
	inner.width = MIN(bytes.size, sizeof(inner.number));
	view_copy(&inner.number, sizeof(inner.number), bytes);
	inner.parent = d;
	inner.nested = true;
	inner.room = SIZE_MAX;
	return inner;
}

bool add_value(struct decoding *d)
{
	switch (decode_as(d, d->type)) {
	case VALUE_NONE:
		return false;
	case VALUE_SIGNED:
		buffer_add_signed(d->text, (int64_t)d->number);
		break;
	case VALUE_UNSIGNED:
		buffer_add_unsigned(d->text, d->number);
		break;
	case VALUE_HEX:
	case VALUE_UNREADABLE:
		buffer_add_hex(d->text, d->number);
		break;
	default:
		break;
	}
	return true;
}

bool add_named(const struct decoding *d, const char *type, struct view bytes)
{
	struct decoding inner = decoding_within(d, argument_type_find(type), bytes);

	return add_value(&inner);
}

void format_buffer(struct buffer *out, struct view bytes)
{
	const char *at = bytes.data, *end = at + bytes.size;

	buffer_add_char(out, '"');
	for (const char *quote; (quote = memchr(at, '"', end - at)); at = quote + 1) {
		escape_text(out, at, quote - at);
		buffer_add_text(out, "\\\"");
	}
	escape_text(out, at, end - at);
	buffer_add_text(out, bytes.cut ? "\"..." : "\"");
}

enum value_kind decode_choice(struct decoding *d)
{
	const struct argument_type *choice = d->type;
	uint64_t value = d->number;

	if (choice->selector < CALL_ARGUMENTS)
		value = record_of(d)->args[choice->selector];
	else if (choice->selector != SELECT_SELF)
		value = d->keys[choice->selector - SELECT_KEY0];
	return decode_as(d, choice_find(choice, (uint32_t)(value >> choice->shift) & choice->mask));
}
