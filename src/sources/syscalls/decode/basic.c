/* Numbers, strings, buffers and times, on which the families of decoders build. */
#include <ttop/base/escape.h>

#include "decode.h"

enum value_kind decode_int(struct decoding *d)
{
	d->number = (uint64_t)(int32_t)d->number;
	return VALUE_SIGNED;
}

enum value_kind decode_uint(struct decoding *d)
{
	d->number = (uint32_t)d->number;
	return VALUE_UNSIGNED;
}

enum value_kind decode_as(struct decoding *d, const struct constants *set)
{
	constants_format(d->text, set, (uint32_t)d->number);
	return VALUE_TEXT;
}

enum value_kind decode_string(struct decoding *d)
{
	if (!item_holds(d->memory, 0))
		return d->number ? VALUE_UNREADABLE : VALUE_NONE;
	buffer_add(d->text, item_data(d->memory), d->memory->length);
	if (d->memory->flags & ITEM_CUT)
		buffer_add_text(d->text, "...");
	return VALUE_STRING;
}

/* getcwd() counts the final NUL, readlink() writes none. */
enum value_kind decode_name_out(struct decoding *d)
{
	if (!item_holds(d->memory, 1))
		return VALUE_HEX;
	buffer_add(d->text, item_data(d->memory), strnlen(item_data(d->memory), d->memory->length));
	if (d->memory->flags & ITEM_CUT)
		buffer_add_text(d->text, "...");
	return VALUE_STRING;
}

void format_buffer(struct buffer *out, const struct item *item)
{
	const char *at = item_data(item), *end = at + item->length;

	buffer_add_char(out, '"');
	for (const char *quote; (quote = memchr(at, '"', end - at)); at = quote + 1) {
		escape_text(out, at, quote - at);
		buffer_add_text(out, "\\\"");
	}
	escape_text(out, at, end - at);
	buffer_add_text(out, item->flags & ITEM_CUT ? "\"..." : "\"");
}

enum value_kind decode_data(struct decoding *d)
{
	if (!item_holds(d->memory, 0))
		return VALUE_HEX;
	format_buffer(d->text, d->memory);
	return VALUE_TEXT;
}

enum value_kind decode_iovec(struct decoding *d)
{
	if (!item_holds(d->payload, 0))
		return VALUE_HEX;
	buffer_add_char(d->text, '[');
	format_buffer(d->text, d->payload);
	buffer_add_text(d->text, d->record->args[d->index + 1] > 1 ? ", ...]" : "]");
	return VALUE_TEXT;
}

static enum value_kind decode_time(struct decoding *d, const char *fraction)
{
	int32_t narrow[2];
	int64_t wide[2];

	if (!item_holds(d->memory, d->narrow ? sizeof(narrow) : sizeof(wide)))
		return VALUE_HEX;
	item_copy(narrow, sizeof(narrow), d->memory);
	item_copy(wide, sizeof(wide), d->memory);
	if (d->compat)
		wide[1] = d->narrow ? narrow[1] : (int32_t)wide[1];
	buffer_add_text(d->text, "{sec: ");
	buffer_add_signed(d->text, d->narrow ? narrow[0] : wide[0]);
	buffer_add_text(d->text, fraction);
	buffer_add_signed(d->text, wide[1]);
	buffer_add_char(d->text, '}');
	return VALUE_TEXT;
}

enum value_kind decode_timespec(struct decoding *d)
{
	return decode_time(d, ", nsec: ");
}

enum value_kind decode_timeval(struct decoding *d)
{
	return decode_time(d, ", usec: ");
}
