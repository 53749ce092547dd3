/* A function's relatives, and sites by the running kernel's symbols. */
#include <inttypes.h>
#include <ttop/base/fuzzy.h>
#include <ttop/kernel/kallsyms.h>

#include "resolver.h"

#define NAMES_IN_A_NOTE 8

/* Where a compiler's suffix begins, or the end. Go's own names have dots too. */
static size_t base_length(const char *symbol)
{
	static const char *const marks[] = { ".isra.", ".constprop.", ".part.",	 ".lto_priv.",
					     ".llvm.", ".cold",	      ".__uniq." };

	for (const char *dot = symbol; (dot = strchr(dot, '.')); dot++)
		for (size_t i = 0; i < ARRAY_SIZE(marks); i++)
			if (!strncmp(dot, marks[i], strlen(marks[i])))
				return (size_t)(dot - symbol);
	return strlen(symbol);
}

bool symbol_is_entry(const char *symbol)
{
	return !strstr(symbol + base_length(symbol), ".cold") && strncmp(symbol, "__pfx_", 6) != 0;
}

static bool demangles_to(const char *symbol, size_t length, const char *function)
{
	const char *last = strrchr(function, ':');
	char *base, *plain;
	bool same;

	/* Demangling every symbol would be slow, and a name's last word survives mangling. */
	last = last ? last + 1 : function;
	if (symbol[0] != '_' || (probe_name_is_valid(last) && !strstr(symbol, last)))
		return false;
	base = xstrndup(symbol, length);
	plain = demangle(base);
	same = plain && !strcmp(plain, function);
	free(plain);
	free(base);
	return same;
}

enum kinship symbol_kinship(const char *symbol, const char *function)
{
	size_t length;

	if (symbol[0] != function[0] && symbol[0] != '_')
		return KIN_NONE;
	if (!strcmp(symbol, function))
		return KIN_SAME;
	length = base_length(symbol);
	if ((strncmp(symbol, function, length) != 0 || function[length]) &&
	    !demangles_to(symbol, length, function))
		return KIN_NONE;
	if (!symbol[length])
		return KIN_SAME;
	if (!symbol_is_entry(symbol))
		return KIN_NONE;
	return strstr(symbol + length, ".part.") ? KIN_PART : KIN_CLONE;
}

static void join_names(struct buffer *out, const struct name_list *names)
{
	for (size_t i = 0; i < MIN(names->count, NAMES_IN_A_NOTE); i++)
		buffer_printf(out, "%s%s", i ? ", " : "", names->items[i]);
	if (names->count > NAMES_IN_A_NOTE)
		buffer_add_text(out, ", ...");
}

void note_relatives(struct name_list *notes, const char *function, const struct name_list *probed,
		    const struct name_list *left_out)
{
	struct buffer note = { 0 };

	if (probed->count > 1) {
		buffer_printf(&note, "%s is %zu functions, and all are probed: ", function,
			      probed->count);
		join_names(&note, probed);
		vector_push(notes, buffer_take(&note));
	}
	if (left_out->count) {
		buffer_printf(&note, "some callers of %s may go straight to ", function);
		join_names(&note, left_out);
		buffer_printf(&note, ". Probe that by name, or all as %s.*", function);
		vector_push(notes, buffer_take(&note));
	}
}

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
		enum kinship kinship = symbol_kinship(symbol->name, definition->function);

		if (!kinship || !kernel_symbol_is_function(symbol))
			continue;
		if ((kinship == KIN_PART && !definition->with_parts) ||
		    (kinship != KIN_SAME && definition->offset)) {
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
		note_relatives(notes, definition->function, &probed, &left_out);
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
	return sites_in_image(resolver, definition, out, notes, err);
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
	return sites_in_image(resolver, definition, out, notes, err);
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
		free(site->marker_args);
	}
	vector_free(sites);
	*sites = (struct sites){ 0 };
}
