/* Which of the kernel's modules an address lies in. */
#pragma once

#include <ttop/base/shared.h>
#include <ttop/base/vector.h>

struct kernel_module {
	uint64_t start, size;
	const struct string *name; /* in brackets */
};

/* A zeroed one has read nothing yet. */
struct kernel_modules {
	VECTOR_FIELDS(struct kernel_module);
	uint64_t read_at;
};

/* NULL outside all modules. Valid until the next call. */
const struct string *kernel_module_at(struct kernel_modules *modules, uint64_t address);
void kernel_modules_free(struct kernel_modules *modules);
