/* The functions, inlined calls and line at an address. */
#include <ttop/base/text.h>

#include "split.h"

static char *readable(const char *name)
{
	char *plain = demangle(name);

	return plain ? plain : xstrndup(name, NAME_LENGTH_MAX);
}

/* The caller frees it. The linkage name has the namespaces, which the plain name lacks. */
static char *name_of_die(Dwarf_Die *die)
{
	const char *linkage = die_text(die, DW_AT_linkage_name), *name = die_text(die, DW_AT_name);

	if (!linkage)
		linkage = die_text(die, DW_AT_MIPS_linkage_name);

	char *qualified = linkage ? demangle(linkage) : NULL;

	return qualified || !name ? qualified : xstrndup(name, NAME_LENGTH_MAX);
}

/* The symbol's, except for a clone such as "parse.constprop.0". */
static char *name_of_function(const struct elf_symbol *symbol, Dwarf_Die *die)
{
	bool is_clone = symbol && strchr(symbol->name, '.') && !starts_with(symbol->name, "_Z");
	char *name = die && (!symbol || is_clone) ? name_of_die(die) : NULL;

	return name || !symbol ? name : readable(symbol->name);
}

/* Takes over @symbol. */
static void add_name(struct naming *naming, char *symbol, Dwarf_Die *unit, const char *path,
		     uint64_t line)
{
	const char *directory = path && *path != '/' ? die_text(unit, DW_AT_comp_dir) : NULL;
	size_t length = directory ? strlen(directory) : 0;
	char *full = NULL;

	/* libdw has put a relative directory before the name already. */
	if (length && (strncmp(path, directory, length) || path[length] != '/'))
		full = xasprintf("%s/%s", directory, path + (starts_with(path, "./") ? 2 : 0));
	naming_add(naming, symbol, full ? full : path, (uint32_t)line);
	free(full);
	free(symbol);
}

static const char *file_of_call(Dwarf_Die *unit, Dwarf_Die *call)
{
	Dwarf_Files *files;

	if (dwarf_getsrcfiles(unit, &files, NULL))
		return NULL;
	return dwarf_filesrc(files, die_number(call, DW_AT_call_file, UINT32_MAX), NULL, NULL);
}

void parser_name_code(struct elf_file *file, uint64_t address, struct naming *naming)
{
	Dwarf_Die unit;
	bool has_unit = unit_at(file, address, &unit);

	if (!has_unit && go_name_address(&file->go, address, naming))
		return;

	const struct elf_symbol *symbol = parser_symbol_at(file, address);
	Dwarf_Line *row =
		has_unit && unit_has_lines(file, &unit) ? dwarf_getsrc_die(&unit, address) : NULL;
	const char *path = row ? dwarf_linesrc(row, NULL, NULL) : NULL;
	Dwarf_Die dies[NAMES_MAX], half;
	Dwarf_Die *scopes = has_unit && unit_other_half(file, &unit, &half) ? &half : &unit;
	size_t count = has_unit ? unit_scopes_at(file, scopes, address, false, dies, NAMES_MAX) : 0;
	const struct code_range *function;
	Dwarf_Addr entry;
	int number = 0;

	if (row)
		dwarf_lineno(row, &number);

	uint64_t line = (uint32_t)number;

	for (size_t i = count; i > 1; i--) {
		Dwarf_Die *call = &dies[i - 1];

		add_name(naming, name_of_die(call), &unit, path, line);
		path = row ? file_of_call(&unit, call) : NULL;
		line = path ? die_number(call, DW_AT_call_line, 0) : 0;
	}
	add_name(naming, name_of_function(symbol, count ? &dies[0] : NULL), &unit, path, line);
	if (symbol)
		naming->symbol_offset = address - symbol->address;
	else if (count && !dwarf_entrypc(&dies[0], &entry) && entry <= address)
		naming->symbol_offset = address - entry;
	else if (!count && (function = unwound_function_at(file, address)))
		naming->symbol_offset = address - function->start;
}

void parser_name_data(struct elf_file *file, uint64_t address, struct naming *naming)
{
	const struct elf_symbol *symbol = parser_symbol_at(file, address);

	if (symbol) {
		add_name(naming, readable(symbol->name), NULL, NULL, 0);
		naming->symbol_offset = address - symbol->address;
	}
}
