/* How to get from one place in code to its caller, boiled down from the unwind tables. */
#pragma once

#include "src/debuginfo/image.h"

enum rule_kind {
	RULE_PLAIN, /* the CFA is a register plus an offset, and all saves lie 8 or more below it */
	RULE_INDIRECT,	/* the CFA is loaded, or a save is found in another way */
	RULE_LIBUNWIND, /* any other expression */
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

struct unwind_tables *unwind_tables_open(const struct image *image);
void unwind_tables_close(struct unwind_tables *tables);
/* @saves has room for REGISTERS_MAX. For a return address, pass an @address within its call. */
void unwind_tables_find(struct unwind_tables *tables, uint64_t address, bool in_call,
			struct rule *rule, struct saved_register *saves);
