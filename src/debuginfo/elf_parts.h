/* The inside of an elf_file. */
#pragma once

#include "golang.h"
#include "src/callchain/naming.h"
#include "src/callchain/object.h"
#include <ttop/debuginfo/elf_file.h>

/* One file on disk. */
struct elf_part {
	struct image image;
	Elf *elf; /* NULL unless it is open */
	Dwarf *dwarf;
	Elf_Scn *lines;
	char *path;
};

struct code_range {
	uint64_t start, end;
	Dwarf_Off die;
};

struct range_list {
	VECTOR_FIELDS(struct code_range);
};

struct unit_index {
	struct range_list functions;
	bool has_lines;
};

struct elf_file {
	struct elf_part main, debug;
	struct elf_part common; /* what dwz moved out of several debug files */
	struct lineage lineage; /* whose root may hold debug files */
	bool for_naming;	/* variables' locations and macros are not wanted */
	bool sought_debug, loaded_symbols, loaded_dwarf;
	size_t bytes; /* roughly, the memory that it takes */
	Dwarf *dwarf;
	struct go_table go;
	VECTOR(struct elf_symbol) symbols;
	struct name_list strings; /* the blocks that symbols' names lie in */
	struct range_list units;
	struct map unit_indexes; /* of the units that have been asked about */
	Elf_Data *lines;
	uint64_t line_budget; /* the bytes of line programs that may yet be run */
};

/* NULL if the object has no sound file. */
struct elf_file *elf_file_for_object(const struct object *object);
/* The separate debug file; its elf is NULL if there is none. */
struct elf_part *elf_file_debug_part(struct elf_file *file);
bool elf_file_has_dwarf(struct elf_file *file);
/* Takes @path as the debug file, if its build id is right. Only before anything is loaded. */
void elf_file_use_debug(struct elf_file *file, const char *path);

/* The functions and lines at @address. */
void elf_file_name_code(struct elf_file *file, uint64_t address, struct naming *naming);
void elf_file_name_data(struct elf_file *file, uint64_t address, struct naming *naming);
void unit_index_free(void *index);

/* The running kernel's; empty if it does not tell. */
struct build_id kernel_build_id(void);
