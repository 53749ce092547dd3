/* Scopes and their variables. Their entries are the parser's pointers; ttop only compares them. */
#include "types.h"

static void pass_entry(struct wire *wire, const void **entry)
{
	*entry = (const void *)wire_pass(wire, (uintptr_t)*entry, UINT64_MAX);
}

static void pass_scope(struct wire *wire, struct scope *scope)
{
	scope->file = wire->file;
	wire_u64(wire, scope->address);
	pass_entry(wire, &scope->unit);
	wire_up_to(wire, scope->depth, SCOPES_MAX);
	wire_up_to(wire, scope->owner, MAX(scope->depth, 1) - 1);
	for (size_t i = 0; i < scope->depth; i++)
		pass_entry(wire, &scope->chain[i]);
}

static void exchange_scope_at(struct wire *wire, const struct question *question, void *result)
{
	if (wire->in_parser)
		parser_scope_at(wire->file, question->address, result);
	pass_scope(wire, result);
}

void scope_at(struct elf_file *file, uint64_t address, struct scope *out)
{
	*out = (struct scope){ 0 };
	if (!ask(file, exchange_scope_at, out, .address = address))
		*out = (struct scope){ file };
	out->address = address;
}

struct declaration {
	const char *path;
	uint32_t line;
};

static void exchange_declaration(struct wire *wire, const struct question *question, void *result)
{
	struct declaration *declaration = result;

	if (wire->in_parser)
		declaration->path = parser_scope_declaration(question->scope, &declaration->line);
	wire_text(wire, &declaration->path);
	wire_u32(wire, declaration->line);
}

const char *scope_declaration(const struct scope *scope, uint32_t *line)
{
	struct declaration declaration = { 0 };

	if (scope->depth)
		ask(scope->file, exchange_declaration, &declaration, .scope = scope);
	*line = declaration.line;
	return declaration.path;
}

static void exchange_signature(struct wire *wire, const struct question *question, void *result)
{
	struct c_signature *signature = result;

	if (wire->in_parser)
		parser_scope_signature(question->scope, signature);
	wire_vector(wire, &signature->parameters, wire_member);
	wire_type(wire, &signature->result);
}

void scope_signature(const struct scope *scope, struct c_signature *out)
{
	ask(scope->file, exchange_signature, out, .scope = scope);
}

static void exchange_prologue(struct wire *wire, const struct question *question, void *result)
{
	uint64_t *end = result;

	if (wire->in_parser)
		*end = parser_scope_prologue_end(question->scope);
	wire_u64(wire, *end);
}

uint64_t scope_prologue_end(const struct scope *scope)
{
	uint64_t end = 0;

	if (scope->depth)
		ask(scope->file, exchange_prologue, &end, .scope = scope);
	return end;
}

static void exchange_source_path(struct wire *wire, const struct question *question, void *result)
{
	if (wire->in_parser)
		*(char **)result = parser_scope_source_path(question->scope, question->text);
	wire_owned_text(wire, result);
}

char *scope_source_path(const struct scope *scope, const char *path)
{
	char *full = NULL;

	ask(scope->file, exchange_source_path, &full, .scope = scope, .text = path);
	return full ?: xstrdup(path);
}

static void exchange_inlined(struct wire *wire, const struct question *question, void *result)
{
	struct scopes *scopes = result;

	if (wire->in_parser)
		parser_scopes_of_inlined(wire->file, (const void *)question->address,
					 question->text, scopes);
	wire_vector(wire, scopes, pass_scope);
}

void scopes_of_inlined(struct elf_file *file, const void *unit, const char *name,
		       struct scopes *out)
{
	ask(file, exchange_inlined, out, .address = (uintptr_t)unit, .text = name);
}

/* Without a scope, the question's address says whether the file's own units suffice. */
static void exchange_line(struct wire *wire, const struct question *question, void *result)
{
	uint32_t line = (uint32_t)question->number;
	struct scopes *scopes = result;

	if (wire->in_parser && question->scope)
		parser_scopes_of_line(question->scope, question->text, line, scopes);
	else if (wire->in_parser)
		parser_scopes_of_source_line(wire->file, question->text, line, question->address,
					     scopes);
	wire_vector(wire, scopes, pass_scope);
}

/* Frees @found. */
static void add_new_copies(struct scopes *out, struct scopes *found)
{
	vector_for_each(scope, found)
		if (!scopes_have_copy(out, scope))
			vector_push(out, *scope);
	vector_free(found);
}

void scopes_of_line(const struct scope *function, const char *path, uint32_t line,
		    struct scopes *out)
{
	struct scopes found = { 0 };

	ask(function->file, exchange_line, &found, .scope = function, .text = path, .number = line);
	add_new_copies(out, &found);
}

void scopes_of_source_line(struct elf_file *file, const char *path, uint32_t line,
			   bool own_units_suffice, struct scopes *out)
{
	struct scopes found = { 0 };

	ask(file, exchange_line, &found, .text = path, .number = line,
	    .address = own_units_suffice);
	add_new_copies(out, &found);
}

static void exchange_lines(struct wire *wire, const struct question *question, void *result)
{
	struct id_list *lines = result;

	if (wire->in_parser)
		parser_scope_list_lines(question->scope, lines);
	wire_plain_vector(wire, lines);
}

void scope_list_lines(const struct scope *scope, struct id_list *lines)
{
	struct id_list found = { 0 };

	if (scope->depth)
		ask(scope->file, exchange_lines, &found, .scope = scope);
	vector_for_each(line, &found)
		id_list_add(lines, *line);
	vector_free(&found);
}

static void pass_variable(struct wire *wire, struct debug_variable *variable)
{
	wire_name(wire, &variable->name);
	wire_flag(wire, variable->is_parameter);
	wire_flag(wire, variable->needs_prologue);
	wire_type(wire, &variable->type);
	wire_up_to(wire, variable->home, HOME_BEHIND_MEMORY);
	wire_u64(wire, variable->dwarf_register);
	wire_u64(wire, variable->number);
}

/* With a name, it is that global's; the number says whether to search all units. */
static void exchange_variables(struct wire *wire, const struct question *question, void *result)
{
	struct debug_variables *variables = result;
	struct debug_variable global;

	if (wire->in_parser && !question->text)
		parser_scope_list_variables(question->scope, variables);
	else if (wire->in_parser && parser_scope_find_global(question->scope, question->text,
							     question->number, &global))
		vector_push(variables, global);
	wire_vector(wire, variables, pass_variable);
}

void scope_list_variables(const struct scope *scope, struct debug_variables *out)
{
	if (scope->depth)
		ask(scope->file, exchange_variables, out, .scope = scope);
}

bool scope_find_global(const struct scope *scope, const char *name, bool all_units,
		       struct debug_variable *out)
{
	struct debug_variables found = { 0 };
	bool exists = scope->depth &&
		      ask(scope->file, exchange_variables, &found, .scope = scope, .text = name,
			  .number = all_units) &&
		      found.count;

	if (exists)
		*out = found.items[0];
	vector_free(&found);
	return exists;
}
