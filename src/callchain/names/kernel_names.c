#include "kernel_names.h"
#include <ttop/base/units.h>
#include <ttop/process/target_file.h>

/* Modules, BPF programs and trampolines come and go. */
#define TABLE_LIFE (5 * NS_PER_S)

static void load_table(struct kernel_names *names)
{
	uint64_t now_ns = monotonic_ns();

	names->table = kallsyms_renew(names->table, now_ns - MIN(now_ns, TABLE_LIFE));
	names->text_start = kallsyms_address(names->table, "_stext");
	names->text_end = kallsyms_address(names->table, "_etext");
	if (names->table->hidden && !names->told_hidden) {
		struct error why;

		kallsyms_explain(names->table, "kernel frames stay raw addresses", &why);
		notify(names->notifier, "%s", why.text);
		names->told_hidden = true;
	}
}

static void load_vmlinux(struct kernel_names *names)
{
	struct error err;
	uint64_t text = 0;

	names->vmlinux = vmlinux_for_naming(names->vmlinux_path, target_file_open, &text, &err);
	names->bias = names->text_start - text;
	if (!names->vmlinux && names->vmlinux_path && !names->told_of_vmlinux)
		notify(names->notifier, "kernel frames get no lines: %s", err.text);
	names->told_of_vmlinux |= !names->vmlinux;
}

static bool is_in_core(const struct kernel_names *names, uint64_t address)
{
	return address >= names->text_start && address < names->text_end;
}

void kernel_names_find(struct kernel_names *names, uint64_t address, struct naming *naming)
{
	if (!names->table) {
		load_table(names);
		if (names->text_start)
			load_vmlinux(names);
	} else if (!names->table->hidden && !is_in_core(names, address) &&
		   monotonic_ns() - names->table->loaded_ns > TABLE_LIFE) {
		load_table(names);
	}

	const struct kernel_symbol *symbol = kallsyms_at(names->table, address);

	if (!symbol || !kernel_symbol_is_function(symbol))
		return;
	if (names->vmlinux && is_in_core(names, address) && !vmlinux_was_written(names->vmlinux))
		elf_file_name_code(names->vmlinux, address - names->bias, naming);
	if (!naming->count)
		naming_add(naming, NULL, NULL, 0);

	/* The function has the name that ftrace and kprobes know it by. */
	struct location_name *outermost = &naming->names[naming->count - 1];

	free((char *)outermost->symbol);
	outermost->symbol = xstrdup(symbol->name);
	naming->symbol_offset = address - symbol->address;
}

void kernel_names_unload(struct kernel_names *names)
{
	kallsyms_free(names->table);
	elf_file_close(names->vmlinux);
	names->table = NULL;
	names->vmlinux = NULL;
}
