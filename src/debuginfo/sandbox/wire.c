#include "wire.h"
#include <ttop/debuginfo/naming.h>

/* What one list of an answer may take in ttop. */
#define LIST_BYTES_MAX (512 * MIB)

bool wire_check(struct wire *wire, bool is_sound)
{
	wire->is_broken |= !wire->in_parser && !is_sound;
	return !wire->is_broken;
}

void wire_check_plain(struct wire *wire, const char *text)
{
	for (; text && *text; text++)
		wire_check(wire, *text >= ' ' && *text <= '~');
}

void wire_bytes(struct wire *wire, const void **bytes, size_t size)
{
	if (wire->in_parser) {
		buffer_add(&wire->answer, *bytes ?: "", *bytes ? size : 0);
	} else if (wire_check(wire, size <= (size_t)(wire->end - wire->at))) {
		*bytes = wire->at;
		wire->at += size;
	} else {
		*bytes = NULL;
	}
}

uint64_t wire_pass(struct wire *wire, uint64_t number, uint64_t max)
{
	size_t size = max <= UINT8_MAX ? 1 : max <= UINT32_MAX ? 4 : 8;
	const void *bytes = &number;
	uint64_t value = 0;

	wire_bytes(wire, &bytes, size);
	if (bytes)
		memcpy(&value, bytes, size);
	return wire_check(wire, value <= max) ? value : 0;
}

void wire_text(struct wire *wire, const char **text)
{
	size_t size = wire->in_parser && *text ? strnlen(*text, NAME_LENGTH_MAX) + 1 : 0;
	const void *bytes = wire->in_parser ? *text : NULL;

	wire_up_to(wire, size, NAME_LENGTH_MAX + 1);
	if (wire->in_parser && size) {
		wire_bytes(wire, &bytes, size - 1);
		buffer_add_char(&wire->answer, '\0');
	} else if (!wire->in_parser) {
		if (size)
			wire_bytes(wire, &bytes, size);
		*text = bytes && wire_check(wire, !((const char *)bytes)[size - 1]) ? bytes : NULL;
	}
}

void wire_name(struct wire *wire, const char **text)
{
	wire_text(wire, text);
	if (!wire_check(wire, *text))
		*text = "";
}

void wire_owned_text(struct wire *wire, char **text)
{
	const char *borrowed = *text;

	wire_text(wire, &borrowed);
	if (wire->in_parser)
		free(*text);
	*text = borrowed && !wire->in_parser ? xstrdup(borrowed) : NULL;
}

size_t wire_count(struct wire *wire, size_t count, size_t item_size)
{
	wire_up_to(wire, count, LIST_BYTES_MAX / item_size);
	return wire_check(wire, count <= (size_t)(wire->end - wire->at)) ? count : 0;
}

void *wire_array(struct wire *wire, void *items, size_t *count, size_t item_size)
{
	size_t size = wire_count(wire, *count, item_size) * item_size;
	const void *bytes = items;
	void *copy = NULL;

	wire_bytes(wire, &bytes, size);
	if (!wire->in_parser && bytes && size)
		copy = memcpy(xmalloc(size), bytes, size);
	*count = copy ? size / item_size : 0;
	free(items);
	return copy;
}
