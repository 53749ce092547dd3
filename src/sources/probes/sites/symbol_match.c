#include <ttop/base/buffer.h>
#include <ttop/base/text.h>
#include <ttop/debuginfo/elf_file.h>
#include <ttop/sources/probe_definition.h>

#include "symbol_match.h"

#define NAMES_IN_A_NOTE 8

/* Go's own names have dots too. */
size_t symbol_base_length(const char *symbol)
{
	static const char *const marks[] = { ".isra.", ".constprop.", ".part.",	 ".lto_priv.",
					     ".llvm.", ".cold",	      ".__uniq." };

	for (const char *dot = symbol; (dot = strchr(dot, '.')); dot++)
		for (size_t i = 0; i < ARRAY_SIZE(marks); i++)
			if (starts_with(dot, marks[i]))
				return (size_t)(dot - symbol);
	return strlen(symbol);
}

bool symbol_is_entry(const char *symbol)
{
	return !strstr(symbol + symbol_base_length(symbol), ".cold") &&
	       !starts_with(symbol, "__pfx_");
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
	same = plain && starts_with(plain, function) &&
	       (!plain[strlen(function)] || !strcmp(plain + strlen(function), "[abi:cxx11]"));
	free(plain);
	free(base);
	return same;
}

enum symbol_match symbol_match(const char *symbol, const char *function)
{
	size_t length;

	if (symbol[0] != function[0] && symbol[0] != '_')
		return MATCH_NONE;
	if (!strcmp(symbol, function))
		return MATCH_SAME;
	length = symbol_base_length(symbol);
	if ((strncmp(symbol, function, length) != 0 || function[length]) &&
	    !demangles_to(symbol, length, function))
		return MATCH_NONE;
	if (!symbol[length])
		return MATCH_SAME;
	if (!symbol_is_entry(symbol))
		return MATCH_NONE;
	return strstr(symbol + length, ".part.") ? MATCH_PART : MATCH_CLONE;
}

static void join_names(struct buffer *out, const struct name_list *names)
{
	for (size_t i = 0; i < MIN(names->count, NAMES_IN_A_NOTE); i++)
		buffer_printf(out, "%s%s", i ? ", " : "", names->items[i]);
	if (names->count > NAMES_IN_A_NOTE)
		buffer_add_text(out, ", ...");
}

void note_variants(struct name_list *notes, const char *function, const struct name_list *probed,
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
