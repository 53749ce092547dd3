/* The layouts of a fault's VALUE_BYTES. Recordings hold them, so they are read as untrusted. */
#pragma once

#include <ttop/base/buffer.h>

/* FAULT_POINTED_MAPPINGS and FAULT_POINTED_SYMBOLS are runs of these, each before its name. */
struct packed_place {
	uint64_t start, end;
	uint64_t offset; /* of @start within the file or symbol */
	uint64_t name_length;
};

/* FAULT_CODE is this, then the bytes. */
struct packed_code {
	uint8_t abi, begins_function;
	uint16_t before;
};

/* FAULT_STACK_MEMORY is this, then each frame's stack pointer, then the memory. */
struct packed_stack {
	uint64_t start, frame_count;
};

static inline void pack_place(struct buffer *out, uint64_t start, uint64_t end, uint64_t offset,
			      const char *name)
{
	struct packed_place place = { start, end, offset, strlen(name) };

	buffer_add(out, &place, sizeof(place));
	buffer_add(out, name, place.name_length);
}
