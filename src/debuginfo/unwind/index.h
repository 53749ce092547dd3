/*
 * A table of call frame information, as a parser hands it over. ttop checks each offset where it
 * uses it.
 */
#pragma once

#include <ttop/base/vector.h>

/* A run of the table's bytes. */
struct cfi_span {
	uint32_t offset, size;
};

/* What several entries share: DWARF's CIE. */
struct cfi_common {
	uint64_t code_factor;
	int64_t data_factor;
	uint32_t return_column, is_signal_frame;
	struct cfi_span program;
};

/* A function, or a cold part of one: DWARF's FDE. */
struct cfi_entry {
	uint64_t start;
	uint32_t size, common;
	struct cfi_span program;
};

struct cfi_index {
	VECTOR(uint8_t) bytes;
	VECTOR(struct cfi_common) commons;
	VECTOR(struct cfi_entry) entries; /* in order of address */
};

static inline void cfi_index_free(struct cfi_index *index)
{
	vector_free(&index->bytes);
	vector_free(&index->commons);
	vector_free(&index->entries);
}
