#include <dwarf.h>
#include <ttop/base/file.h>

#include "debug_info.h"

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

static const char *text_of(Dwarf_Die *die, unsigned int name)
{
	Dwarf_Attribute attribute;

	return dwarf_formstring(dwarf_attr_integrate(die, name, &attribute));
}

static bool has_name(Dwarf_Die *die, const char *name)
{
	const char *own = text_of(die, DW_AT_linkage_name), *plain = dwarf_diename(die);

	return (own && !strcmp(own, name)) || (plain && !strcmp(plain, name));
}

/* A file by its number in the unit that holds the attribute. libdw mistakes DWARF 5's file 0. */
static const char *declared_file(Dwarf_Die *die)
{
	Dwarf_Attribute attribute;
	Dwarf_Files *files;
	Dwarf_Word index;
	Dwarf_Die unit;

	if (dwarf_formudata(dwarf_attr_integrate(die, DW_AT_decl_file, &attribute), &index) ||
	    !dwarf_cu_die(attribute.cu, &unit, NULL, NULL, NULL, NULL, NULL, NULL) ||
	    dwarf_getsrcfiles(&unit, &files, NULL))
		return NULL;
	return dwarf_filesrc(files, index, NULL, NULL);
}

bool path_ends_with(const char *path, const char *file)
{
	size_t path_length = path ? strlen(path) : 0, length;

	while (!strncmp(file, "./", 2))
		file += 2;
	length = strlen(file);
	if (!path || path_length < length || strcmp(path + path_length - length, file) != 0)
		return false;
	return path_length == length || path[path_length - length - 1] == '/';
}

static bool next_unit(const struct debug_info *info, Dwarf_CU **cursor, Dwarf_Die *unit)
{
	uint8_t type;

	while (!dwarf_get_units(info->dwarf, *cursor, cursor, NULL, &type, unit, NULL))
		if (type == DW_UT_compile)
			return true;
	return false;
}

/* Extends the chain with everything under @parent that holds the address. */
static bool descend(Dwarf_Die *parent, struct scope *scope, int nesting)
{
	Dwarf_Die die;

	if (nesting == SCOPES_MAX || dwarf_child(parent, &die))
		return false;
	do {
		if (groups_functions(&die) && descend(&die, scope, nesting + 1))
			return true;
		if (is_code(&die) && dwarf_haspc(&die, scope->address) > 0) {
			scope->chain[scope->depth++] = die;
			descend(&die, scope, nesting + 1);
			return true;
		}
	} while (!dwarf_siblingof(&die, &die));
	return false;
}

/* Drops what is inlined into the owner: its variables would hide the owner's. */
static void set_owner(struct scope *scope, size_t owner)
{
	size_t depth = owner + 1;

	while (depth < scope->depth && !is_function(&scope->chain[depth]))
		depth++;
	scope->owner = owner;
	scope->depth = depth;
}

void scope_at(const struct debug_info *info, uint64_t address, struct scope *out)
{
	*out = (struct scope){ .address = address };
	if (info->dwarf && elf_file_unit_at(info->file, address, &out->unit) &&
	    descend(&out->unit, out, 0))
		set_owner(out, 0);
}

const char *scope_function_name(const struct scope *scope)
{
	Dwarf_Die die = scope->chain[scope->owner];

	return scope->depth ? dwarf_diename(&die) : NULL;
}

const char *scope_declaration(const struct scope *scope, uint32_t *line)
{
	Dwarf_Die die = scope->chain[scope->owner];
	int number = 0;

	*line = 0;
	if (!scope->depth || dwarf_decl_line(&die, &number))
		return NULL;
	*line = (uint32_t)number;
	return declared_file(&die);
}

char *scope_source_path(const struct scope *scope, const char *path)
{
	Dwarf_Die unit = scope->unit;
	const char *directory = text_of(&unit, DW_AT_comp_dir);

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
	Dwarf_Attribute attribute;
	Dwarf_Word call_line;
	int line;

	if (dwarf_formudata(dwarf_attr(die, DW_AT_call_line, &attribute), &call_line))
		return dwarf_diename(parent) == dwarf_diename(die);
	return !dwarf_decl_line(die, &line) && call_line == (Dwarf_Word)line &&
	       dwarf_diename(parent) == dwarf_diename(die);
}

static void find_inlined(Dwarf_Die *parent, Dwarf_Die *caller, struct scope *path, const char *name,
			 int nesting, struct scopes *out)
{
	Dwarf_Die die;

	if (nesting == SCOPES_MAX || dwarf_child(parent, &die))
		return;
	do {
		if (groups_functions(&die))
			find_inlined(&die, caller, path, name, nesting + 1, out);
		if (!is_code(&die) || dwarf_hasattr(&die, DW_AT_declaration))
			continue;
		path->owner = path->depth;
		path->chain[path->depth++] = die;
		if (dwarf_tag(&die) == DW_TAG_inlined_subroutine && has_name(&die, name) &&
		    !is_inlined_part(&die, caller) && entry_of(&die, &path->address))
			vector_push(out, *path);
		find_inlined(&die, is_function(&die) ? &die : caller, path, name, nesting + 1, out);
		path->depth--;
	} while (!dwarf_siblingof(&die, &die));
}

void scopes_of_inlined(const struct debug_info *info, Dwarf_Die *unit, const char *name,
		       struct scopes *out)
{
	struct scope path = { 0 };
	Dwarf_CU *cursor = NULL;

	if (unit) {
		path.unit = *unit;
		find_inlined(unit, unit, &path, name, 0, out);
	}
	while (!unit && next_unit(info, &cursor, &path.unit))
		find_inlined(&path.unit, &path.unit, &path, name, 0, out);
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
	int best_line = 0;

	for (size_t i = 0; i < scope->depth; i++) {
		Dwarf_Die *die = &scope->chain[i];
		const char *file = is_function(die) ? declared_file(die) : NULL;
		int first;

		if (file && !strcmp(path_basename(file), path_basename(path)) &&
		    !dwarf_decl_line(die, &first) && first >= best_line && first <= (int)line) {
			best = i;
			best_line = first;
		}
	}
	if (best == SCOPES_MAX || (function && !has_name(&scope->chain[best], function)))
		return false;
	set_owner(scope, best);
	return true;
}

static bool has_copy(const struct scopes *scopes, const struct scope *scope)
{
	vector_for_each(other, scopes)
		if (other->address == scope->address ||
		    other->chain[other->owner].addr == scope->chain[scope->owner].addr)
			return true;
	return false;
}

static void find_line(Dwarf_Die *unit, const char *function, const char *file, uint32_t line,
		      struct scopes *out)
{
	Dwarf_Lines *rows;
	size_t count;

	if (dwarf_getsrclines(unit, &rows, &count))
		return;
	/* The rows are in the order of their addresses. */
	for (size_t i = 0; i < count; i++) {
		struct scope scope;
		const char *path;
		uint64_t address;
		uint32_t number;

		if (!read_row(rows, i, &path, &number, &address) || number != line ||
		    !(path_ends_with(path, file) || path_ends_with(file, path)))
			continue;
		scope = (struct scope){ .address = address, .unit = *unit };
		if (descend(unit, &scope, 0) && choose_owner(&scope, function, path, line) &&
		    !has_copy(out, &scope))
			vector_push(out, scope);
	}
}

void scopes_of_line(const struct debug_info *info, Dwarf_Die *unit, const char *function,
		    const char *file, uint32_t line, struct scopes *out)
{
	Dwarf_CU *cursor = NULL;
	bool is_unit = false;
	Dwarf_Die other;

	if (unit) {
		find_line(unit, function, file, line, out);
		return;
	}
	while (next_unit(info, &cursor, &other))
		if (path_ends_with(dwarf_diename(&other), path_basename(file))) {
			is_unit = true;
			find_line(&other, function, file, line, out);
		}
	/* Reading all of the kernel's line tables is worth it only for a header. */
	if (is_unit && info->kernel)
		return;
	for (cursor = NULL; next_unit(info, &cursor, &other);)
		find_line(&other, function, file, line, out);
}

void scope_list_lines(const struct scope *scope, struct id_list *lines)
{
	Dwarf_Die unit = scope->unit, function = scope->chain[scope->owner];
	const char *name = scope_function_name(scope);
	Dwarf_Lines *rows;
	size_t count;

	if (!name || dwarf_getsrclines(&unit, &rows, &count))
		return;
	for (size_t i = 0; i < count; i++) {
		struct scope inner;
		const char *path;
		uint64_t address;
		uint32_t line;

		if (!read_row(rows, i, &path, &line, &address) || id_list_has(lines, (int)line) ||
		    dwarf_haspc(&function, address) <= 0)
			continue;
		inner = (struct scope){ .address = address };
		if (descend(&unit, &inner, 0) && choose_owner(&inner, name, path, line))
			id_list_add(lines, (int)line);
	}
}
