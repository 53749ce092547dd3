/* Looks up a few names in a file, without the cost of loading its symbols. */
#pragma once

#include <ttop/debuginfo/elf_file.h>
#include <ttop/debuginfo/elf_image.h>

/*
 * Sets the address and size of each of @wanted whose name the file exports. A file that has the
 * section @telltale, unless that is NULL, is also searched for names that it keeps to itself.
 */
void image_find_exports(const struct image *image, struct elf_symbol *wanted, size_t count,
			const char *telltale);
