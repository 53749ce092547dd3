/* Finds DWARF entries by address, within budgets. libdw's own look-ups scan a whole unit. */
#pragma once

#include "src/debuginfo/elf_parts.h"
#include <dwarf.h>

#define NESTING_MAX 48

/* By the unwind table, which even a stripped file has. NULL outside of it. */
const struct code_range *unwound_function_at(struct elf_file *file, uint64_t address);
/* Unlike dwarf_addrdie(), it needs no .debug_aranges. */
bool unit_at(struct elf_file *file, uint64_t address, Dwarf_Die *unit);
/* Steps through the compilation units. @cursor is NULL at first. */
bool unit_next(struct elf_file *file, Dwarf_CU **cursor, Dwarf_Die *unit);
/* Gives a split unit the address that its skeleton has for the start of its ranges. */
void unit_set_base(struct elf_file *file, Dwarf_Die *unit, uint64_t base);
/* Ask before libdw is made to run the unit's line program. */
bool unit_has_lines(struct elf_file *file, Dwarf_Die *unit);
/* The function at @address and the calls inlined into it, outermost first. Returns how many. */
size_t unit_scopes_at(struct elf_file *file, Dwarf_Die *unit, uint64_t address, bool with_blocks,
		      Dwarf_Die *out, size_t max);

/* These also look at the entry's abstract origin and its declaration. */
const char *die_text(Dwarf_Die *die, unsigned int name);
uint64_t die_number(Dwarf_Die *die, unsigned int name, uint64_t otherwise);
bool die_follow(Dwarf_Die *die, unsigned int name, Dwarf_Die *out);
/* Outside this folder, an entry is known by its address in memory. */
Dwarf_Die die_at(const struct elf_file *file, const void *entry);

/* NOLINTBEGIN(bugprone-macro-parentheses): @child is a declared name */
#define die_for_each_child(child, parent)                                                  \
	for (Dwarf_Die child, *more_ = dwarf_child(parent, &child) ? NULL : &child; more_; \
	     more_ = dwarf_siblingof(&child, &child) ? NULL : &child)
/* NOLINTEND(bugprone-macro-parentheses) */
