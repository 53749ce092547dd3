/* Names for the kernel's code: from kallsyms, and with lines where there is a vmlinux. */
#pragma once

#include "src/debuginfo/elf_parts.h"
#include <ttop/callchain/symbols.h>
#include <ttop/kernel/kallsyms.h>

/* A zeroed one has loaded nothing yet. */
struct kernel_names {
	struct kallsyms *table;
	uint64_t loaded_at;
	uint64_t text_start, text_end;
	struct elf_file *vmlinux;
	uint64_t bias;
	bool told_hidden, told_of_vmlinux;
};

void kernel_names_find(struct kernel_names *names, const struct symbols_options *options,
		       uint64_t address, struct naming *naming);
/* Frees the tables, which the next look-up loads again. */
void kernel_names_unload(struct kernel_names *names);
