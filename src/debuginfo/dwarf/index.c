#include "index.h"
#include "src/debuginfo/cfi.h"

/* Crafted debug information must run out of these before it runs out of time or memory. */
#define INDEX_STEPS_MAX 4000000
#define UNITS_MAX 250000
#define SCOPE_DEPTH_MAX 512
/* The memory that a byte of a compiler's line program comes to. */
#define LINE_GROWTH 16
/* How many ranges that start later may lie inside a larger one. */
#define OVERLAP_MAX 8

static bool spend(size_t *steps)
{
	if (!*steps)
		return false;
	--*steps;
	return true;
}

/* @unit_base is for a split unit, whose base address libdw takes to be 0. */
static void add_ranges(struct range_list *list, Dwarf_Die *die, uint64_t unit_base, size_t *steps)
{
	Dwarf_Addr base = 0, start, end;

	if (unit_base && !dwarf_hasattr(die, DW_AT_ranges))
		unit_base = 0;
	for (ptrdiff_t at = 0;
	     spend(steps) && (at = dwarf_ranges(die, at, &base, &start, &end)) > 0;) {
		uint64_t shift = base ? 0 : unit_base;

		/* The linker moves the code that it discards to address 0. */
		if (start + shift && start < end)
			vector_push(list, (struct code_range){ start + shift, end + shift,
							       dwarf_dieoffset(die) });
	}
}

static int compare_ranges(const void *left, const void *right)
{
	const struct code_range *a = left, *b = right;

	return a->start != b->start ? COMPARE(a->start, b->start) : COMPARE(b->die, a->die);
}

static const struct code_range *range_at(const struct range_list *list, uint64_t address)
{
	size_t low = partition_point(i, 0, list->count, list->items[i].start <= address);

	for (size_t tried = 0; low-- && tried < OVERLAP_MAX; tried++)
		if (address < list->items[low].end)
			return &list->items[low];
	return NULL;
}

static bool find_range(Dwarf *dwarf, const struct range_list *list, uint64_t address,
		       Dwarf_Die *die)
{
	const struct code_range *range = range_at(list, address);

	return range && dwarf_offdie(dwarf, range->die, die);
}

const struct code_range *unwound_function_at(struct elf_file *file, uint64_t address)
{
	if (!file->unwound.items && file->main.image.fd >= 0) {
		vector_reserve(&file->unwound, 1);
		cfi_list_functions(&file->main.image, file->main.elf, &file->unwound);
		vector_sort(&file->unwound, compare_ranges);
		file->bytes += file->unwound.capacity * sizeof(struct code_range);
	}
	return range_at(&file->unwound, address);
}

bool unit_at(struct elf_file *file, uint64_t address, Dwarf_Die *unit)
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
				add_ranges(&file->units, unit, 0, &steps);
		vector_sort(&file->units, compare_ranges);
	}
	return find_range(file->dwarf, &file->units, address, unit);
}

bool unit_next(struct elf_file *file, Dwarf_CU **cursor, Dwarf_Die *unit)
{
	/* A split unit's other half is not asked for, as above. */
	while (!dwarf_get_units(file->dwarf, *cursor, cursor, NULL, NULL, unit, NULL))
		if (unit->addr)
			return true;
	return false;
}

static bool may_hold_functions(int tag)
{
	return tag == DW_TAG_namespace || tag == DW_TAG_module || tag == DW_TAG_class_type ||
	       tag == DW_TAG_structure_type || tag == DW_TAG_union_type ||
	       tag == DW_TAG_enumeration_type || tag == DW_TAG_subprogram ||
	       tag == DW_TAG_lexical_block;
}

static void index_functions(struct range_list *list, Dwarf_Die *parent, uint64_t base, int depth,
			    size_t *steps)
{
	Dwarf_Die die;

	if (depth > NESTING_MAX || dwarf_child(parent, &die))
		return;
	do {
		int tag = dwarf_tag(&die);

		if (tag == DW_TAG_subprogram)
			add_ranges(list, &die, base, steps);
		if (may_hold_functions(tag))
			index_functions(list, &die, base, depth + 1, steps);
	} while (spend(steps) && !dwarf_siblingof(&die, &die));
}

static bool can_afford_lines(struct elf_file *file, Dwarf_Die *unit)
{
	uint64_t offset = die_number(unit, DW_AT_stmt_list, UINT64_MAX), length;
	Dwarf *dwarf = dwarf_cu_getdwarf(unit->cu);
	const struct elf_part *part = dwarf == file->main.dwarf	 ? &file->main :
				      dwarf == file->debug.dwarf ? &file->debug :
								   &file->common;
	const Elf_Data *lines = elf_getdata(part->lines, NULL);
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

static struct scope_index *index_of(struct elf_file *file, Dwarf_Die *die)
{
	struct scope_index *index = map_get(&file->scope_indexes, (uintptr_t)die->addr);

	if (!index) {
		index = xnew(struct scope_index);
		map_put(&file->scope_indexes, (uintptr_t)die->addr, index);
		file->bytes += sizeof(*index);
	}
	return index;
}

void unit_set_base(struct elf_file *file, Dwarf_Die *unit, uint64_t base)
{
	index_of(file, unit)->base = base;
}

bool unit_has_lines(struct elf_file *file, Dwarf_Die *unit)
{
	struct scope_index *index = index_of(file, unit);

	if (!index->lines_judged)
		index->has_lines = can_afford_lines(file, unit);
	index->lines_judged = true;
	return index->has_lines;
}

/* A unit's functions, or the blocks and inlined calls directly inside any other scope. */
static const struct range_list *scopes_inside(struct elf_file *file, Dwarf_Die *scope,
					      uint64_t base, bool is_unit)
{
	struct scope_index *index = index_of(file, scope);
	size_t steps = INDEX_STEPS_MAX;

	if (index->indexed)
		return &index->inside;
	index->indexed = true;
	if (is_unit)
		index_functions(&index->inside, scope, base, 0, &steps);
	else
		die_for_each_child(die, scope)
			if (dwarf_tag(&die) == DW_TAG_inlined_subroutine ||
			    dwarf_tag(&die) == DW_TAG_lexical_block)
				add_ranges(&index->inside, &die, base, &steps);
	vector_sort(&index->inside, compare_ranges);
	file->bytes += index->inside.capacity * sizeof(struct code_range);
	return &index->inside;
}

size_t unit_scopes_at(struct elf_file *file, Dwarf_Die *unit, uint64_t address, bool with_blocks,
		      Dwarf_Die *out, size_t max)
{
	Dwarf_Die die = *unit;
	size_t count = 0, depth = SCOPE_DEPTH_MAX;
	uint64_t base = index_of(file, unit)->base;

	while (count < max && spend(&depth) &&
	       find_range(dwarf_cu_getdwarf(unit->cu), scopes_inside(file, &die, base, !count),
			  address, &die))
		if (with_blocks || dwarf_tag(&die) != DW_TAG_lexical_block)
			out[count++] = die;
	return count;
}

const char *die_text(Dwarf_Die *die, unsigned int name)
{
	Dwarf_Attribute attribute;

	return dwarf_formstring(dwarf_attr_integrate(die, name, &attribute));
}

uint64_t die_number(Dwarf_Die *die, unsigned int name, uint64_t otherwise)
{
	Dwarf_Attribute attribute;
	Dwarf_Word number;

	return dwarf_formudata(dwarf_attr_integrate(die, name, &attribute), &number) ? otherwise :
										       number;
}

bool die_follow(Dwarf_Die *die, unsigned int name, Dwarf_Die *out)
{
	Dwarf_Attribute attribute;

	return dwarf_formref_die(dwarf_attr_integrate(die, name, &attribute), out);
}

Dwarf_Die die_at(const struct elf_file *file, const void *entry)
{
	Dwarf_Die die = { 0 };

	dwarf_die_addr_die(file->dwarf, (void *)entry, &die);
	return die;
}
