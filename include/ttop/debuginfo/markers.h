/* USDT markers, from a file's .note.stapsdt. */
#pragma once

#include <ttop/base/vector.h>
#include <ttop/debuginfo/elf_file.h>

/* Its texts belong to the file. */
struct marker {
	uint64_t address, semaphore;
	const char *provider, *name, *operands;
};

struct markers {
	VECTOR_FIELDS(struct marker);
};

void markers_read(struct elf_file *file, struct markers *out);
