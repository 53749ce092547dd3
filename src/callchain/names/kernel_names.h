/* Names for the kernel's code: from kallsyms, and with lines where there is a vmlinux. */
#pragma once

#include <ttop/base/notifier.h>
#include <ttop/debuginfo/elf_names.h>
#include <ttop/kernel/kallsyms.h>

/* Set the first two and zero the rest. */
struct kernel_names {
	const struct notifier *notifier;
	char *vmlinux_path; /* NULL to search the usual places */
	struct kallsyms *table;
	uint64_t text_start, text_end;
	struct elf_file *vmlinux;
	uint64_t bias;
	bool told_hidden, told_of_vmlinux;
};

void kernel_names_find(struct kernel_names *names, uint64_t address, struct naming *naming);
/* Frees the tables, which the next look-up loads again. */
void kernel_names_unload(struct kernel_names *names);
