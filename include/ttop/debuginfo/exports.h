/* Looks up a few names in a file, without the cost of loading its symbols. */
#pragma once

#include <ttop/debuginfo/elf_file.h>

/*
 * Sets the address and size of each of @wanted whose name the file exports. A file that has the
 * section @telltale, unless that is NULL, is also searched for names that it keeps to itself.
 */
void elf_file_find_exports(struct elf_file *file, struct elf_symbol *wanted, size_t count,
			   const char *telltale);
