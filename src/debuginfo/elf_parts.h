/* The inside of an elf_file. Only in its parser is all of it filled in. */
#pragma once

#include "cfi.h"
#include "golang.h"
#include "parser.h"
#include <ttop/base/map.h>
#include <ttop/debuginfo/elf_names.h>

/* One file on disk. */
struct elf_part {
	struct image image;
	Elf *elf; /* NULL unless it is open */
	Dwarf *dwarf;
	Elf_Scn *lines;
	const Elf_Data *unit_index; /* of a package of split DWARF */
	char *path;
};

/* The half of a unit that split DWARF keeps in another file. */
struct split_unit {
	struct elf_part own;	/* its .dwo file, unless it is in the package */
	struct elf_part joined; /* what libdw reads; without a dwarf if the unit was not found */
	struct joined_headers *headers; /* of that file */
	Dwarf_Die entry;
};

/* Of a unit, or of a function or block. */
struct scope_index {
	struct range_list inside;
	uint64_t base; /* of a split unit's ranges, which only its skeleton knows */
	bool indexed, lines_judged, has_lines;
};

struct elf_file {
	struct elf_part main, debug;
	struct elf_part common;	 /* what dwz moved out of several debug files */
	struct elf_part package; /* the .dwp file */
	struct map split_units;	 /* by the skeleton's address in memory */
	struct debug_search search;
	bool for_naming; /* variables' locations and macros are not wanted */
	bool sought_debug, sought_package, loaded_symbols, loaded_dwarf;
	size_t bytes; /* roughly, the memory that it takes */
	Dwarf *dwarf;
	const char *dwarf_problem;
	struct go_table go;
	VECTOR(struct elf_symbol) symbols;
	struct name_list strings; /* the blocks that symbols' names lie in */
	struct range_list units;
	struct range_list unwound; /* the functions that .eh_frame covers */
	struct map scope_indexes;  /* by the entry's address in memory */
	bool loaded_eh_frame, loaded_debug_frame;
	Dwarf_CFI *eh_frame;
	Elf *debug_frame_elf;
	Dwarf *debug_frame;
	uint64_t line_budget; /* the bytes of line programs that may yet be run */
};

/* The separate debug file; its elf is NULL if there is none. */
struct elf_part *elf_file_debug_part(struct elf_file *file);
/* Reads the DWARF of the first file at @path in any root, and closes its descriptor. */
bool elf_file_load_part(struct elf_file *file, struct elf_part *part, const char *path);
void elf_part_close(struct elf_part *part);
/* These are loaded on first use and belong to the file. NULL if there is none that is sound. */
Dwarf *elf_file_dwarf(struct elf_file *file);
Dwarf_CFI *elf_file_eh_frame(struct elf_file *file);
Dwarf_CFI *elf_file_debug_frame(struct elf_file *file);
