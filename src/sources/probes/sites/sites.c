#include <inttypes.h>
#include <ttop/base/fuzzy.h>
#include <ttop/kernel/kallsyms.h>

#include "file_sites.h"
#include "marker_sites.h"
#include "sites.h"
#include "symbol_match.h"

static char *kernel_place(const struct kallsyms *table, const struct kernel_symbol *symbol,
			  uint64_t offset)
{
	const struct kernel_symbol *first = kallsyms_find(table, symbol->name, NULL);
	const struct kernel_symbol *text = kallsyms_find(table, "_stext", NULL);

	/* The kernel refuses, or guesses at, a name that several symbols have. */
	if (kallsyms_find(table, symbol->name, first) && !table->hidden) {
		if (symbol->module || !text)
			return xasprintf("0x%" PRIx64, symbol->address + offset);
		return xasprintf("_stext+%" PRIu64, symbol->address + offset - text->address);
	}
	return offset ? xasprintf("%s+%" PRIu64, symbol->name, offset) : xstrdup(symbol->name);
}

static int refuse_unknown(const struct kallsyms *table, const char *function, struct error *err)
{
	struct suggestion suggestion = { .typed = function };

	vector_for_each(symbol, table)
		if (kernel_symbol_is_function(symbol))
			suggestion_offer(&suggestion, symbol->name);
	if (suggestion.best)
		return error_usage(err,
				   "the kernel has no function '%s'. Did you mean '%s'? For a "
				   "program's function, give -x FILE.",
				   function, suggestion.best);
	return error_usage(err,
			   "the kernel has no function '%s', or it is inlined everywhere. -F GLOB "
			   "lists them. For a program's function, give -x FILE.",
			   function);
}

static void sites_in_kallsyms(const struct kallsyms *table,
			      const struct probe_definition *definition, struct sites *out,
			      struct name_list *notes)
{
	struct name_list probed = { 0 }, left_out = { 0 };

	vector_for_each(symbol, table) {
		enum symbol_match match = symbol_match(symbol->name, definition->function);

		if (!match || !kernel_symbol_is_function(symbol))
			continue;
		if ((match == MATCH_PART && !definition->with_parts) ||
		    (match != MATCH_SAME && definition->offset)) {
			name_list_add(&left_out, symbol->name);
			continue;
		}
		name_list_add(&probed, symbol->name);
		vector_push(out,
			    (struct site){
				    .place = kernel_place(table, symbol, definition->offset),
				    .symbol = definition->offset ? NULL : symbol->name,
				    .module = symbol->module,
				    .keeps_abi = !definition->offset && !strchr(symbol->name, '.'),
			    });
	}
	if (out->count || left_out.count)
		note_variants(notes, definition->function, &probed, &left_out);
	name_list_free(&probed);
	name_list_free(&left_out);
}

static int sites_in_kernel(struct resolver *resolver, const struct probe_definition *definition,
			   bool want_dwarf, struct sites *out, struct name_list *notes,
			   struct error *err)
{
	bool needs_dwarf =
		want_dwarf || definition->file || resolver->vmlinux_path || definition->has_line;
	const struct kallsyms *table = resolver_kallsyms(resolver);
	const struct kernel_symbol *known =
		definition->function ? kallsyms_find(table, definition->function, NULL) : NULL;

	if (known && known->module && definition->has_line)
		return error_set(err,
				 "%s is in the module %s, and ttop reads lines only of vmlinux",
				 known->name, known->module);
	if (definition->function && (!needs_dwarf || (known && known->module))) {
		sites_in_kallsyms(table, definition, out, notes);
		if (out->count)
			return 0;
		if (notes->count)
			return error_usage(err, "%s", notes->items[notes->count - 1]);
	}
	out->image = resolver_vmlinux(resolver, err);
	if (!out->image)
		return needs_dwarf ? -1 : refuse_unknown(table, definition->function, err);
	return sites_in_file(resolver, definition, out, notes, err);
}

static int find(struct resolver *resolver, const struct probe_definition *definition,
		bool want_dwarf, struct sites *out, struct name_list *notes, struct error *err)
{
	if (!definition->binary)
		return sites_in_kernel(resolver, definition, want_dwarf, out, notes, err);
	out->user = true;
	out->image = resolver_binary(resolver, definition->binary, err);
	if (!out->image)
		return -1;
	if (definition->marker)
		return sites_of_marker(definition->marker, out, err);
	return sites_in_file(resolver, definition, out, notes, err);
}

int sites_find(struct resolver *resolver, const struct probe_definition *definition,
	       bool want_dwarf, struct sites *out, struct name_list *notes, struct error *err)
{
	int result = find(resolver, definition, want_dwarf, out, notes, err);

	if (!result && out->count > SITES_MAX)
		result = error_usage(err,
				     "that is %zu places, and a probe has at most %d. Probe one of "
				     "its callers.",
				     out->count, SITES_MAX);
	if (result)
		sites_free(out);
	return result;
}

void sites_free(struct sites *sites)
{
	vector_for_each(site, sites) {
		free(site->place);
		free(site->overload);
		free(site->marker_args);
	}
	vector_free(sites);
	*sites = (struct sites){ 0 };
}
