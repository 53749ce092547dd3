#include <ttop/base/text.h>
#include <ttop/kernel/kallsyms.h>
#include <ttop/process/target_file.h>

#include "completions.h"
#include "src/sources/probes/fetch/string_types.h"
#include "src/sources/probes/fetch/values.h"
#include "src/sources/probes/sites/marker_sites.h"
#include "src/sources/probes/sites/overloads.h"
#include "src/sources/probes/sites/sites.h"
#include "src/sources/probes/sites/symbol_match.h"

#define FUNCTION_LINES_MAX 20000
/* Each is looked for by itself. */
#define FILE_LINES_MAX 500

static int compare_choices(const void *a, const void *b)
{
	return strcmp(((const struct probe_choice *)a)->text,
		      ((const struct probe_choice *)b)->text);
}

/* Sorts the choices, and leaves one of each name that says how many there were. */
static void merge_equal_names(struct probe_choices *choices)
{
	size_t kept = 0;

	vector_sort(choices, compare_choices);
	for (size_t i = 0, next; i < choices->count; i = next) {
		struct probe_choice first = choices->items[i];

		for (next = i + 1;
		     next < choices->count && !strcmp(choices->items[next].text, first.text);
		     next++) {
			free(choices->items[next].text);
			free(choices->items[next].detail);
			free(choices->items[next].fields);
		}
		if (next - i > 1 && !first.fields) {
			free(first.detail);
			first.detail = xasprintf("%zu of this name", next - i);
		}
		choices->items[kept++] = first;
	}
	choices->count = kept;
}

static void add_binary_functions(struct probed_file *image, struct probe_choices *out)
{
	size_t count;
	const struct elf_symbol *symbols = elf_file_symbols(image->file, &count);

	for (size_t i = 0; i < count; i++) {
		const char *name = symbols[i].name;
		char *plain;

		if (!symbols[i].function || !symbol_is_entry(name) ||
		    (i && symbols[i - 1].address == symbols[i].address &&
		     !strcmp(symbols[i - 1].name, name)))
			continue;
		plain = strstr(name, ".part.") ? NULL : demangle(name);
		probe_choices_add(out, plain ?: name, symbols[i].ifunc ? "IFUNC" : NULL);
		free(plain);
	}
	markers_list(image, out);
}

/* Adds the signatures of the C++ names that several functions have. */
static void add_overloads(struct probed_file *image, struct probe_choices *out)
{
	size_t count, sorted = out->count;
	const struct elf_symbol *symbols = elf_file_symbols(image->file, &count);
	struct probe_choices all = { 0 };

	for (size_t i = 0; i < count; i++) {
		char *overload = symbols[i].function && starts_with(symbols[i].name, "_Z") ?
					 overload_of_symbol(symbols[i].name) :
					 NULL;

		if (overload)
			probe_choices_add(&all, overload, NULL);
		free(overload);
	}
	merge_equal_names(&all);
	for (size_t i = 0, next; i < all.count; i = next) {
		size_t length = overload_name_length(all.items[i].text);

		for (next = i + 1; next < all.count &&
				   !strncmp(all.items[next].text, all.items[i].text, length + 1);)
			next++;
		for (size_t same = i; next - i > 1 && same < next; same++)
			probe_choices_add(out, all.items[same].text, "overload");
	}
	if (out->count > sorted)
		vector_sort(out, compare_choices);
	probe_choices_free(&all);
}

int choices_of_functions(struct resolver *resolver, const char *binary, struct probe_choices *out,
			 struct error *err)
{
	if (binary) {
		struct probed_file *image = resolver_binary(resolver, binary, err);

		if (!image)
			return -1;
		add_binary_functions(image, out);
		merge_equal_names(out);
		add_overloads(image, out);
		return 0;
	}
	vector_for_each(symbol, resolver_kallsyms(resolver))
		if (kernel_symbol_is_function(symbol) && symbol_is_entry(symbol->name))
			probe_choices_add(out, symbol->name, symbol->module);
	merge_equal_names(out);
	return 0;
}

static void offer(struct probe_choices *out, const char *text, const struct c_type *type,
		  bool is_absent)
{
	struct c_shape shape = c_type_shape(type);
	struct buffer name = { 0 };
	struct probe_choice *choice;

	vector_for_each(known, out)
		if (!strcmp(known->text, text)) {
			known->is_absent &= is_absent;
			return;
		}
	c_type_format(&name, type);
	choice = probe_choices_add(out, text, buffer_text(&name));
	choice->is_absent = is_absent;
	choice->is_text = c_type_is_text(type) || type_leads_to_string(type) ||
			  !strcmp(name.data, "const unsigned char *");
	if (shape.class == C_RECORD)
		choice->sub = ".";
	else if (shape.class == C_POINTER && c_type_shape(&shape.target).class == C_RECORD)
		choice->sub = "->";
	buffer_free(&name);
}

static void offer_members(const struct operand *operand, const char *parent,
			  struct probe_choices *out)
{
	struct c_shape shape = c_type_shape(&operand->type);
	bool pointer = shape.class == C_POINTER;
	struct c_members members = { 0 };

	c_record_members(pointer ? &shape.target : &operand->type, &members);
	vector_for_each(member, &members) {
		char *text = xasprintf("%s%s%s", parent, pointer ? "->" : ".", member->name);

		offer(out, text, &member->type, operand->storage == STORAGE_NONE);
		free(text);
	}
	vector_free(&members);
}

static void offer_variables(const struct probe_definition *definition, const struct site *site,
			    const struct site_values *values, struct probe_choices *out)
{
	static const char *const positions[] = { "$arg1", "$arg2", "$arg3",
						 "$arg4", "$arg5", "$arg6" };

	if (definition->moment != PROBE_AT_RETURN) {
		vector_for_each(variable, &values->variables)
			offer(out, variable->name, &variable->operand.type,
			      variable->operand.storage == STORAGE_NONE);
		if (!values->typed && site->symbol && !out->count)
			for (size_t i = 0; i < ARRAY_SIZE(positions); i++)
				probe_choices_add(out, positions[i], "no type information");
	}
	if (definition->moment == PROBE_AT_PLACE)
		return;
	if (values->result.reader)
		offer(out, "$retval", &values->result, false);
	else if (!values->typed)
		probe_choices_add(out, "$retval", "no type information");
}

int choices_of_variables(struct resolver *resolver, const struct probe_definition *definition,
			 const char *parent, struct probe_choices *out, struct error *err)
{
	struct name_list notes = { 0 };
	struct sites sites = { 0 };
	int result = sites_find(resolver, definition, false, &sites, &notes, err);

	vector_for_each(site, &sites) {
		struct site_values values;
		struct operand operand;

		site_read_values(resolver, &sites, site, &values);
		if (!parent)
			offer_variables(definition, site, &values, out);
		else if (!site_evaluate(&sites, site, &values, parent, &operand, err))
			offer_members(&operand, parent, out);
		vector_free(&values.variables);
	}
	sites_free(&sites);
	name_list_free(&notes);
	return result;
}

/* The lines of @range, numbered from @base. */
static void offer_lines(const char *path, struct line_range range, uint32_t base,
			const struct id_list *lines, struct probe_choices *out)
{
	struct buffer source = { 0 };
	uint32_t last = base;
	char *rest = NULL;

	vector_for_each(line, lines)
		last = MAX(last, (uint32_t)*line);
	if (!target_file_read(&source, 16 * MIB, 0, path))
		rest = (char *)buffer_text(&source);
	for (uint32_t number = 1; number < range.first && rest; number++)
		strsep(&rest, "\n");
	for (uint32_t number = range.first;
	     number <= range.last && (number <= last || (!base && rest && *rest)); number++) {
		char *relative = xasprintf("%u", number - base);

		probe_choices_add(out, relative, strsep(&rest, "\n"))->is_absent =
			!id_list_has(lines, (int)number);
		free(relative);
	}
	buffer_free(&source);
}

static int choices_of_file_lines(struct resolver *resolver,
				 const struct probe_definition *definition, struct line_range range,
				 struct buffer *title, struct probe_choices *out, struct error *err)
{
	struct probed_file *image = definition->binary ?
					    resolver_binary(resolver, definition->binary, err) :
					    resolver_vmlinux(resolver, err);
	struct id_list lines = { 0 };
	char *path = NULL;

	if (!image || probed_file_load_dwarf(image, "lines", err))
		return -1;
	range.first = MAX(range.first, 1);
	range.last = MIN(range.last, range.first + FILE_LINES_MAX - 1);
	for (uint32_t number = range.first; number <= range.last; number++) {
		struct scopes found = { 0 };

		scopes_of_source_line(image->file, definition->file, number, image->is_kernel,
				      &found);
		if (found.count)
			vector_push(&lines, (int)number);
		vector_for_each(scope, &found) {
			const char *file = scope_declaration(scope, &(uint32_t){ 0 });

			if (!path && path_ends_with(file, definition->file))
				path = scope_source_path(scope, file);
		}
		vector_free(&found);
	}
	if (!lines.count)
		return error_usage(err, "%s has no code of lines %u to %u of %s", image->path,
				   range.first, range.last, definition->file);
	buffer_printf(title, "%s:%u", path ?: definition->file, range.first);
	offer_lines(path ?: definition->file, range, 0, &lines, out);
	vector_free(&lines);
	free(path);
	return 0;
}

int choices_of_lines(struct resolver *resolver, const struct probe_definition *definition,
		     struct line_range range, struct buffer *title, struct probe_choices *out,
		     struct error *err)
{
	struct probe_definition whole = { .binary = definition->binary,
					  .function = definition->function,
					  .file = definition->file,
					  .with_parts = true };
	struct name_list notes = { 0 };
	struct id_list lines = { 0 };
	struct sites sites = { 0 };
	char *path = NULL;
	uint32_t first = 0;
	int result = -1;

	if (!definition->function)
		return definition->file ?
			       choices_of_file_lines(resolver, definition, range, title, out, err) :
			       error_usage(err, "name a function or a file, to list its lines");
	if (!sites_find(resolver, &whole, true, &sites, &notes, err) &&
	    (!sites.image || !probed_file_load_dwarf(sites.image, "lines", err)))
		error_set(err, "the debug information has no lines of %s", definition->function);
	vector_for_each(site, &sites) {
		uint32_t line;
		const char *file = scope_declaration(&site->scope, &line);

		if (!path && file) {
			path = scope_source_path(&site->scope, file);
			first = line;
		}
		if (file && line == first)
			scope_list_lines(&site->scope, &lines);
	}
	if (path) {
		buffer_printf(title, "%s@%s:%u", definition->function, path, first);
		/* With a file, lines count as they do in it. */
		if (!definition->file)
			range = (struct line_range){ first + range.first,
						     first + MIN(range.last, FUNCTION_LINES_MAX) };
		range.first = MAX(range.first, first);
		range.last = MIN(range.last, first + FUNCTION_LINES_MAX);
		offer_lines(path, range, first, &lines, out);
		result = 0;
	}
	free(path);
	vector_free(&lines);
	sites_free(&sites);
	name_list_free(&notes);
	return result;
}
