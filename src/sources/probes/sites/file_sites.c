#include <dlfcn.h>
#include <inttypes.h>
#include <link.h>
#include <ttop/base/file.h>
#include <ttop/base/fuzzy.h>
#include <ttop/base/text.h>
#include <ttop/debuginfo/code.h>
#include <ttop/kernel/kallsyms.h>

#include "file_sites.h"
#include "overloads.h"
#include "symbol_match.h"

struct search {
	struct resolver *resolver;
	const struct probe_definition *definition;
	struct probed_file *image;
	struct sites *sites;
	struct name_list *notes;
	struct scopes functions; /* those that have a symbol, parts included */
	struct name_list linkage_names;
	/* All signatures of the name, and those that the definition gives, if it does. */
	struct name_list overloads, chosen;
	const char *inlined_name;   /* whose copies are being added */
	struct name_list demangled; /* owns a suggestion */
};

static char *vmlinux_place(struct search *search, uint64_t address)
{
	const struct elf_symbol *symbol = elf_file_symbol_at(search->image->file, address);
	const struct kallsyms *table = resolver_kallsyms(search->resolver);
	const struct kernel_symbol *first;
	uint64_t start, size;

	/* Code outside .text is freed after boot. */
	if (!elf_file_section(search->image->file, ".text", &start, &size) ||
	    address - start >= size)
		return NULL;
	first = symbol ? kallsyms_find(table, symbol->name, NULL) : NULL;
	if (!first || kallsyms_find(table, symbol->name, first))
		return xasprintf("_stext+%" PRIu64, address - start);
	return xasprintf("%s+%" PRIu64, symbol->name, address - symbol->address);
}

static bool list_has(const struct name_list *list, const char *name)
{
	vector_for_each(each, list)
		if (name && !strcmp(*each, name))
			return true;
	return false;
}

static bool is_chosen(const struct search *search, const char *symbol)
{
	char *overload = search->chosen.count ? overload_of_symbol(symbol) : NULL;
	bool chosen = !search->chosen.count || list_has(&search->chosen, overload);

	free(overload);
	return chosen;
}

static void add_site(struct search *search, const struct scope *scope)
{
	struct elf_file *file = search->image->file;
	const struct elf_symbol *symbol = elf_file_symbol_at(file, scope->address);
	struct site site = { .scope = *scope };
	uint64_t address = scope->address, offset;

	vector_for_each(other, search->sites)
		if (other->scope.address == scope->address)
			return;
	if (symbol && symbol->address == scope->address && !scope->owner) {
		site.symbol = symbol->name;
		site.keeps_abi = !strchr(symbol->name, '.');
	}
	if (!search->sites->user) {
		site.place = vmlinux_place(search, scope->address);
	} else if (!address_fit_for_uprobe(file, &address)) {
		vector_push(search->notes,
			    xasprintf("the kernel cannot probe the instruction at 0x%" PRIx64
				      " of %s, such as one with a lock prefix. Probe a later one "
				      "with FUNC+OFFSET.",
				      address, search->image->path));
	} else if (elf_file_offset_of(file, address, &offset)) {
		site.place = xasprintf("0x%" PRIx64, offset);
		site.bias = address - offset;
	}
	if (site.place && search->overloads.count > 1 &&
	    (scope->owner ? search->inlined_name != NULL : symbol != NULL))
		site.overload =
			overload_of_symbol(scope->owner ? search->inlined_name : symbol->name);
	if (site.place)
		vector_push(search->sites, site);
}

/* Which code an IFUNC picks is known for a library that ttop itself runs on. */
static uint64_t follow_ifunc(struct search *search, const struct elf_symbol *symbol)
{
	void *library = dlopen(search->image->path, RTLD_LAZY | RTLD_NOLOAD);
	void *code = library ? dlsym(library, symbol->name) : NULL;
	struct link_map *own = NULL;
	uint64_t address = symbol->address;
	const struct elf_symbol *chosen;
	Dl_info info;

	if (code && !dlinfo(library, RTLD_DI_LINKMAP, &own) && dladdr(code, &info) &&
	    !strcmp(info.dli_fname, own->l_name))
		address = (uintptr_t)code - own->l_addr;
	if (library)
		dlclose(library);
	chosen = elf_file_symbol_at(search->image->file, address);
	if (address == symbol->address)
		vector_push(search->notes,
			    xasprintf("%s is an IFUNC: this probes the resolver, which runs once "
				      "to choose the code. Probe that code by its own name.",
				      symbol->name));
	else
		vector_push(search->notes,
			    xasprintf("%s is an IFUNC: this probes %s, which this CPU runs for it "
				      "and perhaps for other names",
				      symbol->name, chosen ? chosen->name : "the code"));
	return address;
}

static bool is_in_wanted_file(const struct search *search, const struct scope *scope)
{
	uint32_t line;

	return !search->definition->file ||
	       path_ends_with(scope_declaration(scope, &line), search->definition->file);
}

static char *describe(const struct elf_symbol *symbol, const struct scope *scope)
{
	uint32_t line;
	const char *file = scope_declaration(scope, &line);
	char *overload = overload_of_symbol(symbol->name);

	if (overload)
		return overload;
	return file ? xasprintf("%s@%s", symbol->name, path_basename(file)) : xstrdup(symbol->name);
}

static void add_linkage_name(struct search *search, const char *symbol)
{
	char *name = xstrndup(symbol, strcspn(symbol, "."));

	/* Each name costs a search of all units, and Rust has one for each use of a generic
	 * function. */
	if (starts_with(name, "_Z") && !list_has(&search->linkage_names, name) &&
	    search->linkage_names.count < MAX(search->overloads.count, 1))
		name_list_add(&search->linkage_names, name);
	free(name);
}

/* @typed is the function as the user gave it, perhaps with its parameters. */
static int find_overloads(struct search *search, const char *typed, struct error *err)
{
	const char *function = search->definition->function;
	size_t count;
	const struct elf_symbol *symbols = elf_file_symbols(search->image->file, &count);
	struct buffer list = { 0 };

	for (size_t i = 0; i < count; i++) {
		char *overload = symbols[i].function && symbols[i].name[0] == '_' &&
						 symbol_match(symbols[i].name, function) ?
					 overload_of_symbol(symbols[i].name) :
					 NULL;

		if (overload && !list_has(&search->overloads, overload))
			name_list_add(&search->overloads, overload);
		free(overload);
	}
	if (!strcmp(typed, function))
		return 0;
	overloads_choose(&search->overloads, typed, &search->chosen);
	if (search->chosen.count || !search->overloads.count)
		return 0;
	vector_for_each(overload, &search->overloads)
		buffer_printf(&list, "%s%s", list.length ? ", " : "", *overload);
	error_usage(err, "there is no %s, only %s", typed, list.data);
	buffer_free(&list);
	return -1;
}

static int find_symbols(struct search *search, struct error *err)
{
	const struct probe_definition *definition = search->definition;
	struct name_list probed = { 0 }, left_out = { 0 };
	size_t count;
	const struct elf_symbol *symbols = elf_file_symbols(search->image->file, &count);
	const struct elf_symbol *last = NULL;
	int result = 0;

	for (size_t i = 0; i < count && !result; i++) {
		const struct elf_symbol *symbol = &symbols[i];
		enum symbol_match match = symbol_match(symbol->name, definition->function);
		size_t before = search->sites->count;
		struct scope scope;
		uint64_t address;

		/* Two symbol tables, or two versions, can give the same function. */
		if (!match || !symbol->function || (last && last->address == symbol->address) ||
		    !is_chosen(search, symbol->name))
			continue;
		last = symbol;
		address = symbol->ifunc ? follow_ifunc(search, symbol) : symbol->address;
		scope_at(search->image->file, address + definition->offset, &scope);
		if (!is_in_wanted_file(search, &scope))
			continue;
		vector_push(&search->functions, scope);
		add_linkage_name(search, symbol->name);
		if (definition->has_line)
			continue;
		if ((match == MATCH_PART && !definition->with_parts) ||
		    (match != MATCH_SAME && definition->offset)) {
			name_list_add(&left_out, symbol->name);
		} else if (symbol->size && definition->offset >= symbol->size) {
			result = error_usage(err, "%s has only %" PRIu64 " bytes", symbol->name,
					     symbol->size);
		} else if (search->sites->user && definition->offset &&
			   address_splits_instruction(search->image->file, scope.address)) {
			result = error_usage(
				err,
				"%s+%" PRIu64 " is inside an instruction, where a probe "
				"would corrupt the program. objdump -d shows where they "
				"start.",
				symbol->name, definition->offset);
		} else {
			add_site(search, &scope);
			if (search->sites->count > before)
				vector_push(&probed, describe(symbol, &scope));
		}
	}
	note_variants(search->notes, definition->function, &probed, &left_out);
	name_list_free(&probed);
	name_list_free(&left_out);
	return result;
}

static const struct scopes *find_inlined(struct search *search, size_t index)
{
	struct probed_file *image = search->image;
	const char *name = search->linkage_names.count ? search->linkage_names.items[index] :
							 search->definition->function;

	search->inlined_name = name;
	if (!name || !elf_file_has_scopes(image->file) ||
	    (image->inlined_name && !strcmp(image->inlined_name, name)))
		return &image->inlined;
	free(image->inlined_name);
	image->inlined_name = xstrdup(name);
	image->inlined.count = 0;
	/* The kernel is linked unit by unit, so a function with a symbol is inlined only in its. */
	if (image->is_kernel && search->functions.count) {
		vector_for_each(function, &search->functions)
			if (function->depth)
				scopes_of_inlined(image->file, function->unit, name,
						  &image->inlined);
	} else {
		scopes_of_inlined(image->file, NULL, name, &image->inlined);
	}
	return &image->inlined;
}

/* With _FORTIFY_SOURCE, a C library's header wraps a function in one of the same name. */
static bool is_fortifying_wrapper(const struct search *search, const struct scope *copy)
{
	uint32_t line;

	return search->functions.count && !search->linkage_names.count &&
	       strstr(scope_declaration(copy, &line) ?: "", "/bits/");
}

static int add_inlined(struct search *search, struct error *err)
{
	const struct probe_definition *definition = search->definition;
	size_t before = search->sites->count, copies = 0;

	for (size_t i = 0; i < MAX(search->linkage_names.count, 1); i++) {
		const struct scopes *inlined = find_inlined(search, i);

		vector_for_each(copy, inlined) {
			if (!is_in_wanted_file(search, copy) || is_fortifying_wrapper(search, copy))
				continue;
			copies++;
			if (definition->moment == PROBE_AT_PLACE &&
			    search->sites->count <= SITES_MAX)
				add_site(search, copy);
		}
	}
	if (copies && definition->moment != PROBE_AT_PLACE) {
		if (!before)
			return error_set(err, "%s is inlined everywhere, so it never returns",
					 definition->function);
		vector_push(search->notes,
			    xasprintf("%s is also inlined in %zu place%s, where it has no return "
				      "to probe",
				      definition->function, copies, plural(copies)));
	} else if (search->sites->count > before) {
		copies = search->sites->count - before;
		vector_push(search->notes,
			    xasprintf("%s is probed in %zu inlined cop%s", definition->function,
				      copies, copies == 1 ? "y" : "ies"));
	}
	return 0;
}

static void find_line_in(struct search *search, const struct scopes *copies, struct scopes *out)
{
	const struct probe_definition *definition = search->definition;
	const void *last_unit = NULL;
	uint32_t last_line = 0;

	vector_for_each(copy, copies) {
		uint32_t first;
		const char *file = scope_declaration(copy, &first);
		uint32_t line = definition->line + (definition->file ? 0 : first);

		if (!file || !is_in_wanted_file(search, copy) ||
		    (copy->unit == last_unit && line == last_line))
			continue;
		last_unit = copy->unit;
		last_line = line;
		scopes_of_line(copy, file, line, out);
	}
}

static int add_lines(struct search *search, struct error *err)
{
	const struct probe_definition *definition = search->definition;
	struct scopes found = { 0 };

	if (definition->function) {
		find_line_in(search, &search->functions, &found);
		for (size_t i = 0; i < MAX(search->linkage_names.count, 1); i++) {
			find_line_in(search, find_inlined(search, i), &found);
			vector_for_each(scope, &found)
				add_site(search, scope);
			found.count = 0;
		}
	} else {
		/* Reading all of the kernel's line tables is worth it only for a header. */
		scopes_of_source_line(search->image->file, definition->file, definition->line,
				      search->image->is_kernel, &found);
	}
	vector_for_each(scope, &found)
		add_site(search, scope);
	vector_free(&found);
	if (search->sites->count)
		return 0;
	if (!definition->function)
		return error_usage(err, "%s has no code of %s:%u. -L FUNC lists the lines that do.",
				   search->image->path, definition->file, definition->line);
	if (!search->functions.count && !search->image->inlined.count)
		return 0;
	return error_usage(err, "line %u of %s has no code%s. -L %s lists the lines that do.",
			   definition->line, definition->function,
			   definition->file ? "" : " (its first line is 0)", definition->function);
}

static int refuse_unknown(struct search *search, struct error *err)
{
	struct suggestion suggestion = { .typed = search->definition->function };
	size_t count;
	const struct elf_symbol *symbols = elf_file_symbols(search->image->file, &count);

	for (size_t i = 0; i < count; i++) {
		char *plain = symbols[i].function ? demangle(symbols[i].name) : NULL;

		if (symbols[i].function)
			suggestion_offer(&suggestion, plain ?: symbols[i].name);
		if (plain && suggestion.best == plain)
			vector_push(&search->demangled, plain);
		else
			free(plain);
	}
	if (search->notes->count)
		return error_usage(err, "%s", search->notes->items[search->notes->count - 1]);
	if (suggestion.best && !search->definition->file)
		return error_usage(err, "%s has no function '%s'. Did you mean '%s'?",
				   search->image->path, suggestion.typed, suggestion.best);
	if (probed_file_load_dwarf(search->image, "hidden and inlined functions", err))
		return error_usage(err, "there is no symbol '%s': %s", suggestion.typed, err->text);
	return error_usage(err, "%s has no function '%s'%s%s. -F GLOB lists them.",
			   search->image->path, suggestion.typed,
			   search->definition->file ? " in " : "", search->definition->file ?: "");
}

static int run_search(struct search *search, const char *typed, struct error *err)
{
	const struct probe_definition *definition = search->definition;
	bool needs_lines = definition->has_line || definition->file;

	if (probed_file_load_dwarf(search->image, needs_lines ? "lines" : NULL, err) && needs_lines)
		return -1;
	if (definition->function &&
	    (find_overloads(search, typed, err) || find_symbols(search, err)))
		return -1;
	if (definition->has_line ? add_lines(search, err) :
				   !definition->offset && add_inlined(search, err))
		return -1;
	if (!search->sites->count)
		return refuse_unknown(search, err);
	if (definition->offset && search->sites->user)
		name_list_add(search->notes, "the offset must be the start of an instruction, or "
					     "the program will crash; the kernel does not check");
	return 0;
}

int sites_in_file(struct resolver *resolver, const struct probe_definition *definition,
		  struct sites *out, struct name_list *notes, struct error *err)
{
	const char *typed = definition->function;
	struct probe_definition bare = *definition;
	struct search search = { resolver, &bare, out->image, out, notes };
	int result;

	bare.function = typed ? xstrndup(typed, overload_name_length(typed)) : NULL;
	result = run_search(&search, typed, err);
	vector_free(&search.functions);
	name_list_free(&search.linkage_names);
	name_list_free(&search.overloads);
	name_list_free(&search.chosen);
	name_list_free(&search.demangled);
	free(bare.function);
	return result;
}
