/*
 * Hands call frame information to libdw once it has been checked. libdw allocates for whichever
 * register a table names, and copies that for each remembered state: six bytes can take gigabytes.
 */
#pragma once

#include "image.h"
#include "unwind/index.h"

#define CFI_TABLE_MAX (64 * MIB)

struct code_range {
	uint64_t start, end;
	Dwarf_Off die;
};

struct range_list {
	VECTOR_FIELDS(struct code_range);
};

/* NULL if there is none, or if it is too large or not safe. End it with dwarf_cfi_end(). */
Dwarf_CFI *cfi_open_eh_frame(const struct image *image, Elf *elf);
/* Loads .debug_frame alone, and spoils @elf for other uses. NULL as above. */
Dwarf *cfi_open_debug_frame(const struct image *image, Elf *elf);
/* Both fill in @out, which starts zeroed. */
void cfi_index_eh_frame(const struct image *image, Elf *elf, struct cfi_index *out);
bool cfi_index_debug_frame(const struct image *image, Elf *elf, struct cfi_index *out);
/* Adds the code that each entry of .eh_frame covers, which is a function or a cold part of one. */
void cfi_list_functions(const struct image *image, Elf *elf, struct range_list *out);
