/* How to get from one place in code to its caller, by a file's unwind tables. */
#pragma once

#include <ttop/debuginfo/elf_names.h>

enum rule_kind {
	RULE_PLAIN, /* the CFA is a register plus an offset, and all saves lie 8 or more below it */
	RULE_INDIRECT,	 /* the CFA is loaded, or a save is found in another way */
	RULE_EXPRESSION, /* any other expression */
	RULE_OUTERMOST,
	RULE_SWITCHED, /* the function moved to another stack */
	RULE_UNKNOWN,  /* no table covers the place */
};

#define BASE_CFA UINT8_MAX

/* Registers are indices of registers.value[]. */
struct saved_register {
	int32_t offset;
	uint8_t target, base;
	bool loaded; /* else base plus offset is the value itself */
};

struct rule {
	uint8_t kind;
	uint8_t cfa_register;
	uint8_t save_count;
	bool cfa_loaded : 1;
	bool signal_frame : 1;
	int32_t cfa_offset;
	int32_t cfa_addend;  /* after loading */
	uint32_t save_depth; /* how far below the CFA a plain rule's saves reach */
};

/* The unwind tables of one file. */
struct unwind_tables;

/* Copies all of them, so @file may be closed afterwards. If that is NULL, they are empty. */
struct unwind_tables *unwind_tables_load(struct elf_file *file);
void unwind_tables_free(struct unwind_tables *tables);
/*
 * @saves has room for REGISTERS_MAX. For a return address, pass an @address within its call. Only
 * on arm64 is @fd read, for the instructions of a signal trampoline; it may be -1.
 */
void unwind_tables_find(struct unwind_tables *tables, int fd, uint64_t address, bool in_call,
			struct rule *rule, struct saved_register *saves);

/* What an expression may look at. */
struct frame_view {
	enum abi abi;
	const uint64_t *registers; /* as registers.value[] */
	bool (*read)(void *context, uint64_t address, uint64_t *word);
	void *context;
};

/* For RULE_EXPRESSION: sets all REGISTERS_MAX of @outer to the caller's registers. */
bool unwind_tables_step(const struct unwind_tables *tables, uint64_t address,
			const struct frame_view *view, uint64_t *outer);
