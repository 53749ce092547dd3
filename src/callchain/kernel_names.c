#include "kernel_names.h"
#include "namer.h"
#include <ttop/base/units.h>

/* Modules, BPF programs and trampolines come and go. */
#define TABLE_LIFE (5 * NS_PER_S)

static uint64_t address_of(const struct kallsyms *table, const char *name)
{
	const struct kernel_symbol *symbol = kallsyms_find(table, name, NULL);

	return symbol ? symbol->address : 0;
}

static void load_table(struct kernel_names *names, const struct symbols_options *options)
{
	kallsyms_free(names->table);
	names->table = kallsyms_load();
	names->loaded_at = monotonic_ns();
	names->text_start = address_of(names->table, "_stext");
	names->text_end = address_of(names->table, "_etext");
	if (names->table->hidden && !names->told_hidden) {
		symbols_notice(
			options,
			"kernel frames stay raw addresses: /proc/kallsyms hides its own. Run "
			"ttop as root, with the sysctl kernel.kptr_restrict at 0 or 1.");
		names->told_hidden = true;
	}
}

static void load_vmlinux(struct kernel_names *names, const struct symbols_options *options)
{
	struct error err;
	struct elf_file *file = vmlinux_open(options->vmlinux, &err);
	GElf_Shdr text;

	if (file && !vmlinux_is_running(file)) {
		error_set(&err, "%s is not the running kernel's image.", elf_file_path(file));
	} else if (file && !section_header_find(elf_file_elf(file), ".text", &text)) {
		error_set(&err, "%s has no code.", elf_file_path(file));
	} else if (file) {
		file->for_naming = true;
		names->vmlinux = file;
		names->bias = names->text_start - text.sh_addr;
		return;
	}
	if (options->vmlinux && !names->told_of_vmlinux)
		symbols_notice(options, "kernel frames get no lines: %s", err.text);
	names->told_of_vmlinux = true;
	elf_file_close(file);
}

static bool is_in_core(const struct kernel_names *names, uint64_t address)
{
	return address >= names->text_start && address < names->text_end;
}

void kernel_names_find(struct kernel_names *names, const struct symbols_options *options,
		       uint64_t address, struct naming *naming)
{
	if (!names->table) {
		load_table(names, options);
		if (names->text_start)
			load_vmlinux(names, options);
	} else if (!names->table->hidden && !is_in_core(names, address) &&
		   monotonic_ns() - names->loaded_at > TABLE_LIFE) {
		load_table(names, options);
	}

	const struct kernel_symbol *symbol = kallsyms_at(names->table, address);

	if (!symbol || !kernel_symbol_is_function(symbol))
		return;
	if (names->vmlinux && is_in_core(names, address) &&
	    !image_was_touched(&names->vmlinux->main.image))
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
