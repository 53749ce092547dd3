/*
 * Runs the program of a table's entry up to an address. Capture cannot wait for a parser at each
 * new place, so ttop does this itself: in fixed memory, without loops, and within the table's
 * bytes.
 */
#pragma once

#include "index.h"
#include <ttop/arch/registers.h>

enum cfi_way {
	WAY_SAME, /* as in the callee */
	WAY_UNDEFINED,
	WAY_OFFSET,   /* from the CFA */
	WAY_REGISTER, /* plus the offset */
	WAY_EXPRESSION,
};

/* How to find a register of the caller. */
struct cfi_cell {
	uint8_t way;
	bool is_value; /* else the way leads to where it is saved */
	uint16_t dwarf_register;
	int32_t offset;
	struct cfi_span expression;
};

struct cfi_row {
	struct cfi_cell cfa, cells[REGISTERS_MAX]; /* by DWARF's numbers */
	uint32_t return_column;
	bool is_signal_frame;
};

/* Reading past the end gives zeros. */
struct cfi_bytes {
	const uint8_t *at, *end;
};

/* Empty if the span does not lie in the table. */
struct cfi_bytes cfi_bytes_of(const struct cfi_index *index, struct cfi_span span);
uint64_t cfi_take_fixed(struct cfi_bytes *bytes, size_t size);
uint64_t cfi_take_leb128(struct cfi_bytes *bytes, bool is_signed);

/* False if no entry covers @address, or if its program is damaged or of an unknown kind. */
bool cfi_row_at(const struct cfi_index *index, uint64_t address, struct cfi_row *row);
