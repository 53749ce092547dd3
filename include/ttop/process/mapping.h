/* A range of a process's addresses, and what is mapped there. */
#pragma once

#include <ttop/process/mapped_file.h>

struct mapping {
	uint64_t start, end, file_offset;
	const struct string *path; /* never NULL; "//anon" for anonymous memory */
	uint32_t protection;
	struct mapped_file *file; /* only for code, and only if names are wanted */
};
