/* The running kernel's symbols. A table is immutable, so any thread may read it. */
#pragma once

#include <ttop/base/error.h>
#include <ttop/base/vector.h>

struct kernel_symbol {
	uint64_t address;
	const char *name;
	const char *module; /* "ext4"; NULL in the kernel proper */
	char type;	    /* as nm prints it */
};

struct kallsyms {
	VECTOR_FIELDS(struct kernel_symbol); /* in order of address */
	bool hidden;			     /* the kernel gave no addresses */
	int read_errno;			     /* 0 if the file could be read */
	char *text;
	uint64_t modules_hash, loaded_ns;
	unsigned int users;
};

/*
 * The table that all users share until each has freed it. It is read anew if a module has come or
 * gone, which is too slow for the capture thread. Never NULL, but may be empty.
 */
struct kallsyms *kallsyms_load(void);
/* Trades @old, which may be NULL, for a table that was read at @since_ns or later. */
struct kallsyms *kallsyms_renew(struct kallsyms *old, uint64_t since_ns);
/* For a hidden table: says that @consequence holds, why, and what to do. Returns -1. */
int kallsyms_explain(const struct kallsyms *table, const char *consequence, struct error *err);
/* Takes over @text. */
struct kallsyms *kallsyms_parse(char *text);
void kallsyms_free(struct kallsyms *table);

bool kernel_symbol_is_function(const struct kernel_symbol *symbol);
/* The symbol that holds @address, or NULL. */
const struct kernel_symbol *kallsyms_at(const struct kallsyms *table, uint64_t address);
/* The next symbol of this name after @after, which is NULL at first. It scans the table. */
const struct kernel_symbol *kallsyms_find(const struct kallsyms *table, const char *name,
					  const struct kernel_symbol *after);
/* Of the first symbol of this name; 0 if there is none. */
uint64_t kallsyms_address(const struct kallsyms *table, const char *name);
