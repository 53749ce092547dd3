/* What .eh_frame says about the code at an address. */
#pragma once

#include "src/debuginfo/elf_parts.h"
#include <ttop/arch/disassemble.h>

/* The canonical frame address is a register plus an offset. */
struct frame_base {
	uint64_t dwarf_register;
	int64_t offset;
};

/* @table may be NULL. False if it does not cover @address, or needs an expression there. */
bool frame_base_at(Dwarf_CFI *table, uint64_t address, struct frame_base *out);
/* The bounds of the function, or cold part of one, around @address; by a symbol or .eh_frame. */
bool function_bounds_at(struct elf_file *file, uint64_t address, uint64_t *start, uint64_t *size);
/* The caller frees the bytes, which are NULL if they cannot be read or are too many. */
struct code_window code_read(const struct elf_file *file, uint64_t start, uint64_t size);
