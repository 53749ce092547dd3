/* What DWARF says about places in code and the variables there. */
#pragma once

#include <ttop/debuginfo/elf_file.h>

#include "fetch.h"

#define SCOPES_MAX 48

struct debug_info {
	struct elf_file *file;
	Dwarf *dwarf;
	Dwarf_CFI *eh_frame; /* may be NULL */
	bool kernel;
};

/* An address, as one copy of one function sees it. */
struct scope {
	uint64_t address;
	Dwarf_Die unit;
	Dwarf_Die chain[SCOPES_MAX]; /* from the real function inward */
	size_t depth;		     /* 0 if DWARF does not cover the address */
	size_t owner;		     /* the copy's place in the chain; not 0 if it is inlined */
};

struct scopes {
	VECTOR_FIELDS(struct scope);
};

/* The scope of the real function around @address. */
void scope_at(const struct debug_info *info, uint64_t address, struct scope *out);
const char *scope_function_name(const struct scope *scope);
/* Where the function is written. The file may be NULL. */
const char *scope_declaration(const struct scope *scope, uint32_t *line);
/* A path that the scope's unit gives, from where it was compiled. The caller frees it. */
char *scope_source_path(const struct scope *scope, const char *path);
/* Adds the entries of the inlined copies of a function, in @unit or else in all units. */
void scopes_of_inlined(const struct debug_info *info, Dwarf_Die *unit, const char *name,
		       struct scopes *out);
/* Adds the first address of a line in each copy of it. @function and @unit may be NULL. */
void scopes_of_line(const struct debug_info *info, Dwarf_Die *unit, const char *function,
		    const char *file, uint32_t line, struct scopes *out);
/* Adds the lines that have code in the scope's function. */
void scope_list_lines(const struct scope *scope, struct id_list *lines);
/* Whether @path is @file, or ends with a slash and it. */
bool path_ends_with(const char *path, const char *file);

struct variable {
	const char *name;
	bool is_parameter;
	struct operand operand;
};

struct variables {
	VECTOR_FIELDS(struct variable);
};

/* Adds the parameters and locals, innermost first. A STORAGE_POSITION holds an address. */
void scope_list_variables(const struct debug_info *info, const struct scope *scope,
			  struct variables *out);
bool scope_find_global(const struct debug_info *info, const struct scope *scope, const char *name,
		       struct operand *out);
/* Whether the operand relies on a frame that the function's prologue has yet to build. */
bool operand_needs_prologue(const struct operand *operand);
