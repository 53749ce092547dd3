/* The variables of the functions at one address: their types, and how to find their values. */
#pragma once

#include <ttop/debuginfo/elf_file.h>
#include <ttop/debuginfo/frame_entry.h>

/*
 * Adds nothing if no DWARF covers the address. For a return address, @address lies within the call
 * and @in_call is set. A file that was opened for naming must not have loaded its DWARF otherwise.
 */
void elf_file_frame_variables(struct elf_file *file, uint64_t address, bool in_call,
			      struct frame_entries *out);
