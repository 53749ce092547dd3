/* Numbers, strings and buffers. */
#include <ttop/base/errnos.h>

#include "decoders.h"

enum value_kind decode_signed(struct decoding *d)
{
	uint64_t sign = d->width ? 1ULL << (8 * d->width - 1) : 0;

	d->number = (d->number ^ sign) - sign;
	return VALUE_SIGNED;
}

enum value_kind decode_unsigned(struct decoding *d)
{
	return VALUE_UNSIGNED;
}

enum value_kind decode_hex(struct decoding *d)
{
	return VALUE_HEX;
}

enum value_kind decode_octal(struct decoding *d)
{
	buffer_printf(d->text, "0%03o", (unsigned int)d->number);
	return VALUE_TEXT;
}

enum value_kind decode_none(struct decoding *d)
{
	return VALUE_NONE;
}

enum value_kind decode_errno(struct decoding *d)
{
	const char *name = d->number <= HIGHEST_ERRNO ? errno_name((int)d->number) : NULL;

	if (!name)
		return decode_signed(d);
	buffer_add_text(d->text, name);
	return VALUE_TEXT;
}

/* The highest user or group id stands for none, and is written as -1. */
enum value_kind decode_id(struct decoding *d)
{
	return d->number == low_bytes(UINT64_MAX, d->width) ? decode_signed(d) : VALUE_UNSIGNED;
}

enum value_kind decode_ids(struct decoding *d)
{
	add_elements(d, argument_type_find("id"), sizeof(uint32_t));
	return VALUE_TEXT;
}

enum value_kind decode_ints(struct decoding *d)
{
	add_elements(d, argument_type_find("int"), sizeof(int32_t));
	return VALUE_TEXT;
}

/* On i386 the upper half of 64 bits is padding. */
enum value_kind decode_nanoseconds(struct decoding *d)
{
	d->width = MIN(d->width, size_of(d, d->type));
	d->number = low_bytes(d->number, d->width);
	return decode_signed(d);
}

/* The numbers of the descriptors, CPUs or nodes in a set. */
enum value_kind decode_bits(struct decoding *d)
{
	uint64_t count = 8 * d->bytes.size;
	const char *separator = "";

	if (d->parent->type->count_flags & COUNT_BITS)
		count = MIN(count, pointer_count(d));
	buffer_add_char(d->text, '[');
	for (size_t bit = 0; bit < count; bit++) {
		if (!((uint8_t)d->bytes.data[bit / 8] >> bit % 8 & 1))
			continue;
		buffer_add_text(d->text, separator);
		buffer_add_unsigned(d->text, bit);
		separator = " ";
	}
	if (d->bytes.cut)
		buffer_printf(d->text, "%s...", separator);
	buffer_add_char(d->text, ']');
	return VALUE_TEXT;
}

enum value_kind decode_constants(struct decoding *d)
{
	constants_format(d->text, d->type, d->number);
	return VALUE_TEXT;
}

/* A set of which the kernel reads fewer bits here. */
enum value_kind decode_constants_of(struct decoding *d)
{
	constants_format(d->text, d->type->target, low_bytes(d->number, size_of(d, d->type)));
	return VALUE_TEXT;
}

/* One that runs into unreadable memory is cut there. */
enum value_kind decode_path(struct decoding *d)
{
	const struct item *item = d->argument->items->memory[d->argument->index];

	if (!item || (item->flags & ITEM_UNREADABLE && !item->length))
		return d->number ? VALUE_UNREADABLE : VALUE_NONE;
	buffer_add(d->text, item_data(item), item->length);
	if (item->flags & (ITEM_CUT | ITEM_UNREADABLE))
		buffer_add_text(d->text, "...");
	return VALUE_STRING;
}

enum value_kind decode_buffer(struct decoding *d)
{
	if (!add_netlink_messages(d))
		format_buffer(d->text, d->bytes);
	return VALUE_TEXT;
}

static enum value_kind decode_until_nul(struct decoding *d, bool cut_without_nul)
{
	struct view text = view_part(d->bytes, 0, strnlen(d->bytes.data, d->bytes.size));

	text.cut = cut_without_nul && text.size == d->bytes.size;
	if (d->nested) {
		format_buffer(d->text, text);
		return VALUE_TEXT;
	}
	buffer_add(d->text, text.data, text.size);
	buffer_add_text(d->text, text.cut ? "..." : "");
	return VALUE_STRING;
}

enum value_kind decode_text(struct decoding *d)
{
	return decode_until_nul(d, false);
}

enum value_kind decode_c_string(struct decoding *d)
{
	return decode_until_nul(d, true);
}

/* getcwd() counts the final NUL, readlink() writes none. */
enum value_kind decode_name(struct decoding *d)
{
	return decode_until_nul(d, d->bytes.cut);
}

/* Its data, or else its address and length. */
enum value_kind decode_iovec(struct decoding *d)
{
	struct decoding base = member_named(d, "base");
	uint64_t length = member_named(d, "len").number;
	struct view data = { "" };

	if (d->type->flags & TYPE_RECEIVED) {
		if (!call_succeeded(d))
			return decode_structure(d);
		length = MIN(length, *d->received);
		*d->received -= length;
	}
	if (length && !pointer_follow(&base, &data))
		return decode_structure(d);
	add_named(&base, "buffer", view_part(data, 0, length));
	return VALUE_TEXT;
}
