/* Functions, inlined calls and lines by address. libdw's own look-ups scan a whole unit each time.
 */
#include "elf_parts.h"
#include <dwarf.h>

/* Crafted debug information must run out of these before it runs out of time or memory. */
#define INDEX_STEPS_MAX 4000000
#define UNITS_MAX 250000
#define SCOPE_DEPTH_MAX 512
#define NESTING_MAX 48
/* The memory that a byte of a compiler's line program comes to. */
#define LINE_GROWTH 16
/* How many ranges that start later may lie inside a larger one. */
#define OVERLAP_MAX 8

/* The function at an address and the calls inlined into it, outermost first. */
struct scopes {
	Dwarf_Die dies[NAMES_MAX];
	size_t count;
};

static bool spend(size_t *steps)
{
	if (!*steps)
		return false;
	--*steps;
	return true;
}

static void add_ranges(struct range_list *list, Dwarf_Die *die, size_t *steps)
{
	Dwarf_Addr base, start, end;

	/* The linker moves the code that it discards to address 0. */
	for (ptrdiff_t at = 0;
	     spend(steps) && (at = dwarf_ranges(die, at, &base, &start, &end)) > 0;)
		if (start && start < end)
			vector_push(list, (struct code_range){ start, end, dwarf_dieoffset(die) });
}

static int compare_ranges(const void *left, const void *right)
{
	const struct code_range *a = left, *b = right;

	return a->start != b->start ? COMPARE(a->start, b->start) : COMPARE(b->die, a->die);
}

static bool find_range(const struct elf_file *file, const struct range_list *list, uint64_t address,
		       Dwarf_Die *die)
{
	size_t low = 0;

	for (size_t high = list->count; low < high;) {
		size_t middle = low + (high - low) / 2;

		if (list->items[middle].start <= address)
			low = middle + 1;
		else
			high = middle;
	}
	for (size_t tried = 0; low-- && tried < OVERLAP_MAX; tried++)
		if (address < list->items[low].end)
			return dwarf_offdie(file->dwarf, list->items[low].die, die);
	return false;
}

void unit_index_free(void *index)
{
	vector_free(&((struct unit_index *)index)->functions);
	free(index);
}

bool elf_file_unit_at(struct elf_file *file, uint64_t address, Dwarf_Die *unit)
{
	if (!elf_file_dwarf(file))
		return false;
	if (!file->units.items) {
		size_t steps = INDEX_STEPS_MAX, units = UNITS_MAX;

		vector_reserve(&file->units, 1);
		/* Asking for a split unit's other half would open a file that the unit names. */
		for (Dwarf_CU *at = NULL;
		     spend(&units) &&
		     !dwarf_get_units(file->dwarf, at, &at, NULL, NULL, unit, NULL);)
			if (unit->addr)
				add_ranges(&file->units, unit, &steps);
		vector_sort(&file->units, compare_ranges);
	}
	return find_range(file, &file->units, address, unit);
}

static bool may_hold_functions(int tag)
{
	return tag == DW_TAG_namespace || tag == DW_TAG_module || tag == DW_TAG_class_type ||
	       tag == DW_TAG_structure_type || tag == DW_TAG_union_type ||
	       tag == DW_TAG_enumeration_type || tag == DW_TAG_subprogram ||
	       tag == DW_TAG_lexical_block;
}

static void index_functions(struct range_list *list, Dwarf_Die *parent, int depth, size_t *steps)
{
	Dwarf_Die die;

	if (depth > NESTING_MAX || dwarf_child(parent, &die))
		return;
	do {
		int tag = dwarf_tag(&die);

		if (tag == DW_TAG_subprogram)
			add_ranges(list, &die, steps);
		if (may_hold_functions(tag))
			index_functions(list, &die, depth + 1, steps);
	} while (spend(steps) && !dwarf_siblingof(&die, &die));
}

static uint64_t number_of(Dwarf_Die *die, unsigned int name, uint64_t otherwise)
{
	Dwarf_Attribute attribute;
	Dwarf_Word number;

	return dwarf_formudata(dwarf_attr(die, name, &attribute), &number) ? otherwise : number;
}

static bool can_afford_lines(struct elf_file *file, Dwarf_Die *unit)
{
	uint64_t offset = number_of(unit, DW_AT_stmt_list, UINT64_MAX), length;
	const Elf_Data *lines = file->lines;
	uint32_t head[3];

	if (!lines || !lines->d_buf || offset > lines->d_size ||
	    lines->d_size - offset < sizeof(head))
		return false;
	memcpy(head, (const char *)lines->d_buf + offset, sizeof(head));
	length = head[0] == UINT32_MAX ? (uint64_t)head[2] << 32 | head[1] : head[0];
	if (length > file->line_budget)
		return false;
	file->line_budget -= length;
	file->bytes += LINE_GROWTH * length;
	return true;
}

static const struct unit_index *index_of(struct elf_file *file, Dwarf_Die *unit)
{
	struct unit_index *index = map_get(&file->unit_indexes, dwarf_dieoffset(unit));

	if (!index) {
		size_t steps = INDEX_STEPS_MAX;

		index = xnew(struct unit_index);
		index->has_lines = can_afford_lines(file, unit);
		index_functions(&index->functions, unit, 0, &steps);
		vector_sort(&index->functions, compare_ranges);
		map_put(&file->unit_indexes, dwarf_dieoffset(unit), index);
		file->bytes += index->functions.capacity * sizeof(struct code_range);
	}
	return index;
}

/* The blocks and inlined calls directly inside @scope, of which there can be tens of thousands. */
static const struct range_list *scopes_inside(struct elf_file *file, Dwarf_Die *scope)
{
	struct unit_index *index = map_get(&file->unit_indexes, dwarf_dieoffset(scope));
	size_t steps = INDEX_STEPS_MAX;
	Dwarf_Die die;

	if (index)
		return &index->functions;
	index = xnew(struct unit_index);
	for (int ended = dwarf_child(scope, &die); !ended && spend(&steps);
	     ended = dwarf_siblingof(&die, &die))
		if (dwarf_tag(&die) == DW_TAG_inlined_subroutine ||
		    dwarf_tag(&die) == DW_TAG_lexical_block)
			add_ranges(&index->functions, &die, &steps);
	vector_sort(&index->functions, compare_ranges);
	map_put(&file->unit_indexes, dwarf_dieoffset(scope), index);
	file->bytes += sizeof(*index) + index->functions.capacity * sizeof(struct code_range);
	return &index->functions;
}

static void find_inlined(struct elf_file *file, struct scopes *scopes, uint64_t address)
{
	Dwarf_Die die = scopes->dies[0];
	size_t depth = SCOPE_DEPTH_MAX;

	while (scopes->count < NAMES_MAX && spend(&depth) &&
	       find_range(file, scopes_inside(file, &die), address, &die))
		if (dwarf_tag(&die) == DW_TAG_inlined_subroutine)
			scopes->dies[scopes->count++] = die;
}

static const char *text_of(Dwarf_Die *die, unsigned int name)
{
	Dwarf_Attribute attribute;

	return dwarf_formstring(dwarf_attr_integrate(die, name, &attribute));
}

static char *readable(const char *name)
{
	char *plain = demangle(name);

	return plain ? plain : xstrndup(name, NAME_LENGTH_MAX);
}

/* The caller frees it. The linkage name has the namespaces, which the plain name lacks. */
static char *name_of_die(Dwarf_Die *die)
{
	const char *linkage = text_of(die, DW_AT_linkage_name), *name = text_of(die, DW_AT_name);

	if (!linkage)
		linkage = text_of(die, DW_AT_MIPS_linkage_name);

	char *qualified = linkage ? demangle(linkage) : NULL;

	return qualified || !name ? qualified : xstrndup(name, NAME_LENGTH_MAX);
}

/* The symbol's, except for a clone such as "parse.constprop.0". */
static char *name_of_function(const struct elf_symbol *symbol, Dwarf_Die *die)
{
	bool is_clone = symbol && strchr(symbol->name, '.') && strncmp(symbol->name, "_Z", 2);
	char *name = die && (!symbol || is_clone) ? name_of_die(die) : NULL;

	return name || !symbol ? name : readable(symbol->name);
}

/* Takes over @symbol. */
static void add_name(struct naming *naming, char *symbol, Dwarf_Die *unit, const char *path,
		     uint64_t line)
{
	const char *directory = path && *path != '/' ? text_of(unit, DW_AT_comp_dir) : NULL;
	size_t length = directory ? strlen(directory) : 0;
	char *full = NULL;

	/* libdw has put a relative directory before the name already. */
	if (length && (strncmp(path, directory, length) || path[length] != '/'))
		full = xasprintf("%s/%s", directory, path + (strncmp(path, "./", 2) ? 0 : 2));
	naming_add(naming, symbol, full ? full : path, (uint32_t)line);
	free(full);
	free(symbol);
}

static const char *file_of_call(Dwarf_Die *unit, Dwarf_Die *call)
{
	Dwarf_Files *files;

	if (dwarf_getsrcfiles(unit, &files, NULL))
		return NULL;
	return dwarf_filesrc(files, number_of(call, DW_AT_call_file, UINT32_MAX), NULL, NULL);
}

void elf_file_name_code(struct elf_file *file, uint64_t address, struct naming *naming)
{
	Dwarf_Die unit;
	bool has_unit = elf_file_unit_at(file, address, &unit);

	if (!has_unit && go_name_address(&file->go, address, naming))
		return;

	const struct elf_symbol *symbol = elf_file_symbol_at(file, address);
	const struct unit_index *index = has_unit ? index_of(file, &unit) : NULL;
	Dwarf_Line *row = index && index->has_lines ? dwarf_getsrc_die(&unit, address) : NULL;
	const char *path = row ? dwarf_linesrc(row, NULL, NULL) : NULL;
	struct scopes scopes;
	Dwarf_Addr entry;
	int number = 0;

	if (row)
		dwarf_lineno(row, &number);

	uint64_t line = (uint32_t)number;

	scopes.count = index && find_range(file, &index->functions, address, &scopes.dies[0]);
	if (scopes.count)
		find_inlined(file, &scopes, address);
	for (size_t i = scopes.count; i > 1; i--) {
		Dwarf_Die *call = &scopes.dies[i - 1];

		add_name(naming, name_of_die(call), &unit, path, line);
		path = row ? file_of_call(&unit, call) : NULL;
		line = path ? number_of(call, DW_AT_call_line, 0) : 0;
	}
	add_name(naming, name_of_function(symbol, scopes.count ? &scopes.dies[0] : NULL), &unit,
		 path, line);
	if (symbol)
		naming->symbol_offset = address - symbol->address;
	else if (scopes.count && !dwarf_entrypc(&scopes.dies[0], &entry) && entry <= address)
		naming->symbol_offset = address - entry;
}

void elf_file_name_data(struct elf_file *file, uint64_t address, struct naming *naming)
{
	const struct elf_symbol *symbol = elf_file_symbol_at(file, address);

	if (symbol) {
		add_name(naming, readable(symbol->name), NULL, NULL, 0);
		naming->symbol_offset = address - symbol->address;
	}
}
