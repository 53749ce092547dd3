/* What DWARF says about places in code and the variables there. It is valid as long as the file. */
#pragma once

#include <ttop/debuginfo/c_type.h>
#include <ttop/debuginfo/elf_file.h>

#define SCOPES_MAX 48

/* An address, as one copy of one function sees it. The entries are equal if their pointers are. */
struct scope {
	struct elf_file *file;
	uint64_t address;
	const void *unit;
	const void *chain[SCOPES_MAX]; /* from the real function inward */
	size_t depth;		       /* 0 if DWARF does not cover the address */
	size_t owner;		       /* the copy's place in the chain; not 0 if it is inlined */
};

/* A search stops adding at some thousands. */
struct scopes {
	VECTOR_FIELDS(struct scope);
};

/* The scope of the real function around @address. */
void scope_at(struct elf_file *file, uint64_t address, struct scope *out);
void scope_signature(const struct scope *scope, struct c_signature *out);
/* The address at which the function has built its frame and stored its parameters; 0 if unknown. */
uint64_t scope_prologue_end(const struct scope *scope);
/* Where the function is written. The file may be NULL. */
const char *scope_declaration(const struct scope *scope, uint32_t *line);
/* A path that the scope's unit gives, from where it was compiled. The caller frees it. */
char *scope_source_path(const struct scope *scope, const char *path);
/* Adds the entries of the inlined copies of a function, in a scope's @unit or else in all units. */
void scopes_of_inlined(struct elf_file *file, const void *unit, const char *name,
		       struct scopes *out);
/* Adds the first address of a line in each copy of the scope's function within its unit. */
void scopes_of_line(const struct scope *function, const char *path, uint32_t line,
		    struct scopes *out);
/* The same for any function. With @own_units_suffice, other units serve only for a header. */
void scopes_of_source_line(struct elf_file *file, const char *path, uint32_t line,
			   bool own_units_suffice, struct scopes *out);
/* Adds the lines that have code in the scope's function. */
void scope_list_lines(const struct scope *scope, struct id_list *lines);
/* Whether the list has @scope's address, or its copy of a function. */
bool scopes_have_copy(const struct scopes *scopes, const struct scope *scope);
/* Whether @path is @file, or ends with a slash and it. */
bool path_ends_with(const char *path, const char *file);

enum variable_home {
	HOME_NOWHERE, /* optimised away, or described by more than one step */
	HOME_REGISTER,
	HOME_MEMORY,	    /* at the register's value plus the number */
	HOME_CONSTANT,	    /* the number is the value */
	HOME_ADDRESS,	    /* at the number */
	HOME_DECLARED,	    /* a global that another unit defines */
	HOME_REGISTER_PAIR, /* two words: in the register, and in the one that the number names */
	HOME_BEHIND_MEMORY, /* its address is where HOME_MEMORY would have its value */
};

struct debug_variable {
	const char *name;
	bool is_parameter;
	struct c_type type;
	enum variable_home home;
	uint64_t dwarf_register, number;
	bool needs_prologue; /* it counts from a register that the prologue has yet to set */
};

struct debug_variables {
	VECTOR_FIELDS(struct debug_variable);
};

/* Adds the parameters and locals, innermost first. */
void scope_list_variables(const struct scope *scope, struct debug_variables *out);
/* Only with @all_units does it look beyond the scope's unit; a declaration is then no answer. */
bool scope_find_global(const struct scope *scope, const char *name, bool all_units,
		       struct debug_variable *out);
