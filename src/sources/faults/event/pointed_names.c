#include "pointed_names.h"

#include <ttop/engine/for_sources.h>
#include <ttop/sources/faults.h>

#include "packed.h"

struct pointed_names {
	struct shared shared;
	const struct location *code;
	const struct string *packed_code, *packed_symbols;
	bool is_final; /* all had their names when those were packed */
	size_t count;
	struct frame pointers[];
};

static void destroy(struct shared *shared)
{
	struct pointed_names *names = container_of(shared, struct pointed_names, shared);

	shared_put(names->code);
	shared_put(names->packed_code);
	shared_put(names->packed_symbols);
	for (size_t i = 0; i < names->count; i++)
		shared_put(names->pointers[i].location);
	free(names);
}

void pointed_names_update(struct pointed_names **last, const struct location *code,
			  const struct frame *pointers, size_t count)
{
	struct pointed_names *names = *last;
	size_t size = count * sizeof(*pointers);

	if (names && names->code == code && names->count == count &&
	    !memcmp(names->pointers, pointers, size))
		return;
	shared_put(names);
	names = *last = shared_alloc(sizeof(*names) + size, 0, destroy);
	names->code = shared_get(code);
	names->count = count;
	for (size_t i = 0; i < count; i++)
		names->pointers[i] =
			(struct frame){ pointers[i].address, shared_get(pointers[i].location) };
}

bool pointed_names_are_ready(const struct pointed_names *names)
{
	if (names->is_final)
		return true;
	for (size_t i = 0; i < names->count; i++)
		if (!location_is_named(names->pointers[i].location))
			return false;
	return !names->code || location_is_named(names->code);
}

const char *symbol_if_named(const struct location *location)
{
	return location && location_is_named(location) ?
		       location->names[location->name_count - 1].symbol :
		       NULL;
}

/* Empties @bytes. */
static void keep_bytes(const struct string **kept, struct source *source, struct buffer *bytes)
{
	shared_put(*kept);
	*kept = bytes->length ? shared_get(source_string(source, bytes->data, bytes->length)) :
				NULL;
	buffer_clear(bytes);
}

static void pack(struct pointed_names *names, struct source *source)
{
	const struct location_code *code = NULL;
	struct buffer bytes = { 0 };

	names->is_final = pointed_names_are_ready(names);
	if (names->code && location_is_named(names->code))
		code = names->code->code;
	if (code) {
		struct packed_code head = { (uint8_t)code->abi, code->begins_function,
					    code->before };

		buffer_add(&bytes, &head, sizeof(head));
		buffer_add(&bytes, code->bytes, code->size);
	}
	keep_bytes(&names->packed_code, source, &bytes);
	for (size_t i = 0; i < names->count; i++) {
		const struct frame *pointer = &names->pointers[i];
		const char *symbol = symbol_if_named(pointer->location);

		if (symbol)
			pack_place(&bytes, pointer->address, pointer->address + 1,
				   pointer->location->symbol_offset, symbol);
	}
	keep_bytes(&names->packed_symbols, source, &bytes);
	buffer_free(&bytes);
}

void pointed_names_fill(struct pointed_names *names, struct source *source, struct value *values)
{
	if (!names->is_final)
		pack(names, source);
	values[FAULT_CODE] = value_string(VALUE_BYTES, names->packed_code);
	values[FAULT_POINTED_SYMBOLS] = value_string(VALUE_BYTES, names->packed_symbols);
}
