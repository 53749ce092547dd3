#include "types.h"
#include <ttop/base/file.h>
#include <ttop/debuginfo/scopes.h>

#define RESULTS_MAX 16384

static bool is_function(Dwarf_Die *die)
{
	int tag = dwarf_tag(die);

	return tag == DW_TAG_subprogram || tag == DW_TAG_inlined_subroutine;
}

static bool is_code(Dwarf_Die *die)
{
	return is_function(die) || dwarf_tag(die) == DW_TAG_lexical_block;
}

static bool groups_functions(Dwarf_Die *die)
{
	return dwarf_tag(die) == DW_TAG_namespace || dwarf_tag(die) == DW_TAG_module;
}

static bool has_name(Dwarf_Die *die, const char *name)
{
	const char *own = die_text(die, DW_AT_linkage_name), *plain = dwarf_diename(die);

	return (own && !strcmp(own, name)) || (plain && !strcmp(plain, name));
}

/* A file by its number in the unit that holds the attribute. libdw mistakes DWARF 5's file 0. */
static const char *declared_file(struct elf_file *file, Dwarf_Die *die)
{
	Dwarf_Attribute attribute;
	Dwarf_Files *files;
	Dwarf_Word index;
	Dwarf_Die unit;

	if (dwarf_formudata(dwarf_attr_integrate(die, DW_AT_decl_file, &attribute), &index) ||
	    !dwarf_cu_die(attribute.cu, &unit, NULL, NULL, NULL, NULL, NULL, NULL) ||
	    !unit_has_lines(file, &unit) || dwarf_getsrcfiles(&unit, &files, NULL))
		return NULL;
	return dwarf_filesrc(files, index, NULL, NULL);
}

static Dwarf_Die link_of(const struct scope *scope, size_t index)
{
	return die_at(scope->file, scope->chain[index]);
}

/* Fills the chain with everything that holds the address. */
static bool descend(struct scope *scope)
{
	Dwarf_Die unit = die_at(scope->file, scope->unit), dies[SCOPES_MAX];

	scope->depth = unit_scopes_at(scope->file, &unit, scope->address, true, dies, SCOPES_MAX);
	for (size_t i = 0; i < scope->depth; i++)
		scope->chain[i] = dies[i].addr;
	return scope->depth;
}

/* Drops what is inlined into the owner: its variables would hide the owner's. */
static void set_owner(struct scope *scope, size_t owner)
{
	scope->owner = owner;
	for (size_t i = owner + 1; i < scope->depth; i++) {
		Dwarf_Die die = link_of(scope, i);

		if (is_function(&die))
			scope->depth = i;
	}
}

void parser_scope_at(struct elf_file *file, uint64_t address, struct scope *out)
{
	Dwarf_Die unit;

	*out = (struct scope){ file, address, unit_at(file, address, &unit) ? unit.addr : NULL };
	if (out->unit && descend(out))
		set_owner(out, 0);
}

const char *parser_scope_function_name(const struct scope *scope)
{
	if (!scope->depth)
		return NULL;

	Dwarf_Die die = link_of(scope, scope->owner);

	return dwarf_diename(&die);
}

uint64_t parser_scope_prologue_end(const struct scope *scope)
{
	Dwarf_Addr *addresses = NULL;
	uint64_t end = 0;

	if (!scope->depth)
		return 0;

	Dwarf_Die unit = die_at(scope->file, scope->unit), function = link_of(scope, 0);

	if (unit_has_lines(scope->file, &unit) &&
	    dwarf_entry_breakpoints(&function, &addresses) > 0)
		end = addresses[0];
	free(addresses);
	return end;
}

void parser_scope_signature(const struct scope *scope, struct c_signature *out)
{
	Dwarf_Die die = link_of(scope, scope->owner);

	c_signature_of_die(scope->file, &die, out);
}

/* dwarf_decl_line() asserts that the number fits. */
static uint32_t declared_line(Dwarf_Die *die)
{
	return (uint32_t)die_number(die, DW_AT_decl_line, 0);
}

const char *parser_scope_declaration(const struct scope *scope, uint32_t *line)
{
	*line = 0;
	if (!scope->depth)
		return NULL;

	Dwarf_Die die = link_of(scope, scope->owner);

	*line = declared_line(&die);
	return *line ? declared_file(scope->file, &die) : NULL;
}

char *parser_scope_source_path(const struct scope *scope, const char *path)
{
	Dwarf_Die unit = die_at(scope->file, scope->unit);
	const char *directory = die_text(&unit, DW_AT_comp_dir);

	if (path[0] == '/' || !directory || directory[0] != '/')
		return xstrdup(path);
	return xasprintf("%s/%s", directory, path);
}

static bool entry_of(Dwarf_Die *die, uint64_t *address)
{
	Dwarf_Addr base, start, end;

	if (dwarf_entrypc(die, &start) && dwarf_ranges(die, 0, &base, &start, &end) <= 0)
		return false;
	*address = start;
	return start != 0;
}

/* A function's split-off part that was inlined again is "called" from the function's first line. */
static bool is_inlined_part(Dwarf_Die *die, Dwarf_Die *parent)
{
	return dwarf_diename(parent) == dwarf_diename(die) &&
	       die_number(die, DW_AT_call_line, declared_line(die)) == declared_line(die);
}

static void find_inlined(Dwarf_Die *parent, Dwarf_Die *caller, struct scope *path, const char *name,
			 int nesting, struct scopes *out)
{
	if (nesting == SCOPES_MAX)
		return;
	die_for_each_child(die, parent) {
		if (groups_functions(&die))
			find_inlined(&die, caller, path, name, nesting + 1, out);
		if (!is_code(&die) || dwarf_hasattr(&die, DW_AT_declaration))
			continue;
		path->owner = path->depth;
		path->chain[path->depth++] = die.addr;
		if (dwarf_tag(&die) == DW_TAG_inlined_subroutine && out->count < RESULTS_MAX &&
		    has_name(&die, name) && !is_inlined_part(&die, caller) &&
		    entry_of(&die, &path->address))
			vector_push(out, *path);
		find_inlined(&die, is_function(&die) ? &die : caller, path, name, nesting + 1, out);
		path->depth--;
	}
}

static void find_inlined_in(struct elf_file *file, Dwarf_Die unit, const char *name,
			    struct scopes *out)
{
	find_inlined(&unit, &unit, &(struct scope){ file, .unit = unit.addr }, name, 0, out);
}

void parser_scopes_of_inlined(struct elf_file *file, const void *unit, const char *name,
			      struct scopes *out)
{
	Dwarf_CU *cursor = NULL;
	Dwarf_Die next;

	if (unit)
		find_inlined_in(file, die_at(file, unit), name, out);
	while (!unit && unit_next(file, &cursor, &next))
		find_inlined_in(file, next, name, out);
}

/* In the order of their addresses. Returns how many there are. */
static size_t rows_of(struct elf_file *file, Dwarf_Die unit, Dwarf_Lines **rows)
{
	size_t count;

	return !unit_has_lines(file, &unit) || dwarf_getsrclines(&unit, rows, &count) ? 0 : count;
}

/* False unless the row begins a statement. */
static bool read_row(Dwarf_Lines *rows, size_t index, const char **file, uint32_t *line,
		     uint64_t *address)
{
	Dwarf_Line *row = dwarf_onesrcline(rows, index);
	bool statement, end;
	int number;

	if (dwarf_linebeginstatement(row, &statement) || !statement ||
	    dwarf_lineendsequence(row, &end) || end || dwarf_lineno(row, &number) ||
	    dwarf_lineaddr(row, address))
		return false;
	*line = (uint32_t)number;
	*file = dwarf_linesrc(row, NULL, NULL);
	return *file;
}

/* Several rows can share an address, so the line's function need not be the innermost there. */
static bool choose_owner(struct scope *scope, const char *function, const char *path, uint32_t line)
{
	size_t best = SCOPES_MAX;
	uint32_t best_line = 1;
	Dwarf_Die chosen;

	for (size_t i = 0; i < scope->depth; i++) {
		Dwarf_Die die = link_of(scope, i);
		const char *file = is_function(&die) ? declared_file(scope->file, &die) : NULL;
		uint32_t first = declared_line(&die);

		if (file && !strcmp(path_basename(file), path_basename(path)) &&
		    first >= best_line && first <= line) {
			best = i;
			best_line = first;
			chosen = die;
		}
	}
	if (best == SCOPES_MAX || (function && !has_name(&chosen, function)))
		return false;
	set_owner(scope, best);
	return true;
}

static void find_line(struct elf_file *file, Dwarf_Die unit, const char *function,
		      const char *wanted, uint32_t line, struct scopes *out)
{
	Dwarf_Lines *rows;
	size_t count = rows_of(file, unit, &rows), tries = RESULTS_MAX;

	for (size_t i = 0; i < count && tries && out->count < RESULTS_MAX; i++) {
		const char *path;
		uint64_t address;
		uint32_t number;

		if (!read_row(rows, i, &path, &number, &address) || number != line ||
		    !(path_ends_with(path, wanted) || path_ends_with(wanted, path)))
			continue;

		struct scope scope = { file, address, unit.addr };

		tries--;
		if (descend(&scope) && choose_owner(&scope, function, path, line) &&
		    !scopes_have_copy(out, &scope))
			vector_push(out, scope);
	}
}

void parser_scopes_of_line(const struct scope *function, const char *path, uint32_t line,
			   struct scopes *out)
{
	find_line(function->file, die_at(function->file, function->unit),
		  parser_scope_function_name(function), path, line, out);
}

void parser_scopes_of_source_line(struct elf_file *file, const char *path, uint32_t line,
				  bool own_units_suffice, struct scopes *out)
{
	Dwarf_CU *cursor = NULL;
	bool is_unit = false;
	Dwarf_Die unit;

	while (unit_next(file, &cursor, &unit))
		if (path_ends_with(dwarf_diename(&unit), path_basename(path))) {
			is_unit = true;
			find_line(file, unit, NULL, path, line, out);
		}
	if (is_unit && own_units_suffice)
		return;
	for (cursor = NULL; unit_next(file, &cursor, &unit);)
		find_line(file, unit, NULL, path, line, out);
}

void parser_scope_list_lines(const struct scope *scope, struct id_list *lines)
{
	const char *name = parser_scope_function_name(scope);
	Dwarf_Lines *rows;
	size_t count = name ? rows_of(scope->file, die_at(scope->file, scope->unit), &rows) : 0;

	for (size_t i = 0; i < count && lines->count < RESULTS_MAX; i++) {
		struct scope inner = { scope->file, .unit = scope->unit };
		const char *path;
		uint32_t line;

		if (read_row(rows, i, &path, &line, &inner.address) && descend(&inner) &&
		    inner.chain[scope->owner] == scope->chain[scope->owner] &&
		    choose_owner(&inner, name, path, line))
			id_list_add(lines, (int)line);
	}
}
