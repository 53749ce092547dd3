/* Polling and futexes. */
#include <linux/futex.h>
#include <poll.h>

#include "decode.h"

enum value_kind decode_pollfds(struct decoding *d)
{
	if (!item_holds(d->memory, 0))
		return VALUE_HEX;
	buffer_add_char(d->text, '[');
	for (size_t at = 0; at + sizeof(struct pollfd) <= d->memory->length;
	     at += sizeof(struct pollfd)) {
		struct pollfd entry;

		memcpy(&entry, item_data(d->memory) + at, sizeof(entry));
		buffer_printf(d->text, "%s{fd: %d, events: ", at ? ", " : "", entry.fd);
		constants_format_named(d->text, "poll", (uint16_t)entry.events);
		if (d->record->result > 0 && entry.revents) {
			buffer_add_text(d->text, ", revents: ");
			constants_format_named(d->text, "poll", (uint16_t)entry.revents);
		}
		buffer_add_char(d->text, '}');
	}
	buffer_add_text(d->text, d->memory->flags & ITEM_CUT ? ", ...]" : "]");
	return VALUE_TEXT;
}

enum value_kind decode_epoll_event(struct decoding *d)
{
	uint32_t events;

	item_copy(&events, sizeof(events), d->memory);
	buffer_add_text(d->text, "{events: ");
	constants_format_named(d->text, "epoll", events);
	buffer_add_char(d->text, '}');
	return VALUE_TEXT;
}

#define OP(name) (1U << FUTEX_##name)
#define REQUEUE_OPS (OP(REQUEUE) | OP(CMP_REQUEUE) | OP(CMP_REQUEUE_PI) | OP(WAKE_OP))

static bool futex_op_is(const struct decoding *d, uint32_t ops)
{
	uint32_t op = d->record->args[1] & 0x7f;

	return op < 32 && ops >> op & 1;
}

enum value_kind decode_futex_value(struct decoding *d)
{
	if (futex_op_is(d, OP(LOCK_PI) | OP(LOCK_PI2) | OP(UNLOCK_PI) | OP(TRYLOCK_PI)))
		return VALUE_NONE;
	return decode_uint(d);
}

/* The operations on two futexes pass a count in its place. */
enum value_kind decode_futex_timeout(struct decoding *d)
{
	if (futex_op_is(d, REQUEUE_OPS))
		return decode_uint(d);
	if (!d->number || !capture_applies(CAPTURE_FUTEX_TIMEOUT, d->record->args))
		return VALUE_NONE;
	return decode_timespec(d);
}

enum value_kind decode_futex_address(struct decoding *d)
{
	return futex_op_is(d, REQUEUE_OPS | OP(WAIT_REQUEUE_PI)) ? VALUE_HEX : VALUE_NONE;
}

enum value_kind decode_futex_bits(struct decoding *d)
{
	if (!futex_op_is(d, OP(WAIT_BITSET) | OP(WAKE_BITSET) | (REQUEUE_OPS & ~OP(REQUEUE))))
		return VALUE_NONE;
	d->number = (uint32_t)d->number;
	return VALUE_HEX;
}
