/* Go's own table of functions, lines and frame sizes, which stripping leaves in. */
#pragma once

#include "image.h"

/* By the version that introduced it. */
enum go_format {
	GO_1_2,
	GO_1_16,
	GO_1_18,
	GO_1_20,
};

/* Addresses of its parts. They are read from the file on demand. */
struct go_table {
	const struct image *image; /* NULL if the file has no table */
	enum go_format format;
	uint64_t text, names, units, files, values, functions, records, function_data;
	uint32_t function_count;
	uint8_t pc_unit, word_size;
	uint8_t inline_indices, inline_tree; /* their places among a function's further tables */
};

struct go_function {
	uint64_t start, end;
	uint64_t extras; /* the address of its further tables' offsets */
	uint32_t name, frame_sizes, files, lines, unit, value_table_count;
	uint8_t data_count;
	bool outermost, switches_stack;
};

struct naming;

bool go_table_open(struct go_table *table, const struct image *image, Elf *elf);

bool go_function_by_index(const struct go_table *table, uint32_t index, struct go_function *out);
bool go_function_at(const struct go_table *table, uint64_t address, struct go_function *out);
/* Replaces the contents of @out, and returns them. */
const char *go_function_name(const struct go_table *table, const struct go_function *function,
			     struct buffer *out);
/* How far the stack pointer is below its value on entry; negative if unknown. */
int32_t go_frame_size(const struct go_table *table, const struct go_function *function,
		      uint64_t address);
bool go_name_address(const struct go_table *table, uint64_t address, struct naming *naming);
