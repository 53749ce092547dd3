/* Pointers and arrays. What was not copied stays an address. */
#include "decoders.h"

static bool view_of(struct view *out, const void *data, size_t length, uint16_t flags,
		    uint64_t address)
{
	*out = (struct view){ data, length, address, flags & (ITEM_CUT | ITEM_UNREADABLE) };
	return length || !(flags & ITEM_UNREADABLE);
}

static bool view_of_item(struct view *out, const struct item *item, uint64_t address)
{
	return item && view_of(out, item_data(item), item->length, item->flags, address);
}

static bool find_region(struct view *out, const struct item *payload, uint64_t origin,
			uint64_t address)
{
	struct region region;

	for (size_t at = 0; payload && at + sizeof(region) <= payload->length;
	     at += ROUND_UP((size_t)region.length, 8)) {
		memcpy(&region, item_data(payload) + at, sizeof(region));
		at += sizeof(region);
		if (region.origin == origin && region.address == address &&
		    region.length <= payload->length - at)
			return view_of(out, item_data(payload) + at, region.length, region.flags,
				       address);
	}
	return false;
}

static int count_argument(const struct decoding *pointer)
{
	if (pointer->type->count_flags & COUNT_NEXT)
		return MIN(pointer->argument->index + 1, CALL_ARGUMENTS - 1);
	return pointer->type->count_at[pointer->argument->layout];
}

/* The kernel returns the length that it needed, but writes no more than it was offered. */
static size_t offered_bytes(const struct decoding *d)
{
	const struct item *before;
	uint32_t size;

	if (d->bytes.data || !(d->type->count_flags & COUNT_POINTED))
		return d->room;
	before = d->argument->items->before[count_argument(d)];
	if (!item_holds(before, sizeof(size)))
		return d->room;
	item_copy(&size, sizeof(size), before);
	return size;
}

bool pointer_follow(const struct decoding *d, struct view *out)
{
	const struct record_items *items = d->argument->items;
	size_t offered = offered_bytes(d);
	int index = d->argument->index;

	if (!d->number ||
	    !(d->bytes.data ? find_region(out, items->payload[index], d->bytes.address, d->number) :
			      view_of_item(out, items->memory[index], d->number)))
		return false;
	if (offered < out->size)
		*out = (struct view){ out->data, offered, out->address, true };
	return true;
}

uint64_t pointer_count(const struct decoding *d)
{
	const struct decoding *pointer = d->parent;
	const struct argument_type *type = pointer->type;
	enum layout layout = d->argument->layout;
	uint64_t count;

	if (type->count_flags & COUNT_MEMBER) {
		struct view structure = pointer->parent->bytes;
		size_t offset = pointer->bytes.address - structure.address + type->count_at[layout];

		view_copy(&count, sizeof(count),
			  view_part(structure, offset, type->count_size[layout]));
		return count;
	}
	count = record_of(d)->args[count_argument(pointer)];
	return type->count_flags & COUNT_WIDE ? count : (uint32_t)count;
}

void add_elements(const struct decoding *d, const struct argument_type *type, size_t size)
{
	size_t count = size ? d->bytes.size / size : 0;

	buffer_add_char(d->text, '[');
	for (size_t i = 0; i < count; i++) {
		struct decoding element =
			decoding_within(d, type, view_part(d->bytes, i * size, size));

		element.element = i;
		buffer_add_text(d->text, i ? ", " : "");
		add_value(&element);
	}
	if (d->bytes.cut)
		buffer_add_text(d->text, count ? ", ..." : "...");
	buffer_add_char(d->text, ']');
}

enum value_kind decode_array(struct decoding *d)
{
	const struct argument_type *element = d->type->target;

	/* A number is as wide as the structure has it. */
	add_elements(d, element,
		     element->members ? size_of(d, element) : d->bytes.size / d->type->count);
	return VALUE_TEXT;
}

/* VALUE_HEX if too little is there. */
static enum value_kind decode_target(const struct decoding *pointer, struct view bytes)
{
	const struct argument_type *target = pointer->type->target;
	struct decoding d = decoding_within(pointer, target, bytes);
	size_t size = size_of(&d, target);
	bool sized = pointer->type->count_flags & COUNT_SINGLE;

	d.nested = pointer->nested;
	if (target->flags & TYPE_BYTES)
		return decode_as(&d, target);
	if (pointer_is_to_array(pointer->type)) {
		add_elements(&d, target, size);
		return VALUE_TEXT;
	}
	if (bytes.size < size && !sized && !target->count)
		return VALUE_HEX;
	if (bytes.size < (target->members ? target->members->size[d.argument->layout] : size)) {
		format_buffer(d.text, bytes);
		return VALUE_TEXT;
	}
	if (target->flags & (TYPE_STRUCTURE | TYPE_WHOLE))
		return decode_as(&d, target);
	buffer_add_char(d.text, '[');
	add_value(&d);
	buffer_add_char(d.text, ']');
	return VALUE_TEXT;
}

/* Adds "BEFORE => " if the call changed the value, or may have. */
static void add_earlier_value(const struct decoding *d, struct view now)
{
	struct view before;

	if (!view_of_item(&before, d->argument->items->before[d->argument->index], d->number)) {
		buffer_add_text(d->text, call_succeeded(d) ? "? => " : "");
	} else if ((before.size != now.size || memcmp(before.data, now.data, now.size)) &&
		   decode_target(d, before) == VALUE_TEXT) {
		buffer_add_text(d->text, " => ");
	}
}

enum value_kind decode_pointer(struct decoding *d)
{
	bool is_string = d->type->target->flags & TYPE_STRING;
	size_t start = d->text->length;
	enum value_kind kind;
	struct view bytes;

	if (!d->number)
		return d->type->flags & TYPE_OPTIONAL ? VALUE_NONE : VALUE_HEX;
	if (!pointer_follow(d, &bytes))
		return is_string && d->type->direction == DIRECTION_IN ? VALUE_UNREADABLE :
									 VALUE_HEX;
	if (d->type->direction == DIRECTION_INOUT)
		add_earlier_value(d, bytes);
	kind = decode_target(d, bytes);
	if (kind == VALUE_HEX)
		d->text->length = start;
	return kind;
}
