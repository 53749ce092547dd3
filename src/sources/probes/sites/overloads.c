#include <ttop/base/buffer.h>
#include <ttop/base/text.h>
#include <ttop/debuginfo/elf_file.h>

#include "overloads.h"

/* Applied in this order, to a text without spaces. */
static const struct {
	const char *spelling, *plain;
} spellings[] = {
	{ "__cxx11::", "" },
	{ "__1::", "" },
	{ "[abi:cxx11]", "" },
	{ "std::basic_string<char,std::char_traits<char>,std::allocator<char>>", "std::string" },
	{ "std::basic_string_view<char,std::char_traits<char>>", "std::string_view" },
	{ "std::", "" },
	{ "(void)", "()" },
	{ "ssize_t", "long" },
	{ "size_t", "unsignedlong" },
	{ "unsignedint", "unsigned" },
	{ "const", "" },
};

size_t overload_name_length(const char *function)
{
	const char *at = strrchr(function, ')');
	size_t depth = 0;

	if (!at || at[1 + strspn(at + 1, " const&")])
		return strlen(function);
	for (; at > function && (depth += (*at == ')') - (*at == '(')); at--)
		;
	if (at == function || at[-1] == '.' ||
	    (at - function >= 8 && starts_with(at - 8, "operator")))
		return strlen(function);
	return (size_t)(at - function);
}

static char *replace_all(char *text, const char *old, const char *new)
{
	struct buffer out = { 0 };
	const char *rest = text;

	for (const char *at; (at = strstr(rest, old)); rest = at + strlen(old))
		buffer_printf(&out, "%.*s%s", (int)(at - rest), rest, new);
	buffer_add_text(&out, rest);
	free(text);
	return buffer_take(&out);
}

char *overload_of_symbol(const char *symbol)
{
	char *base = xstrndup(symbol, strcspn(symbol, ".")), *text = demangle_signature(base);

	free(base);
	if (!text || !strchr(text, '(')) {
		free(text);
		return NULL;
	}
	text = replace_all(replace_all(text, "__cxx11::", ""), "std::__1::", "std::");
	text = replace_all(text,
			   "std::basic_string<char, std::char_traits<char>, std::allocator<char> >",
			   "std::string");
	text = replace_all(text, "std::basic_string_view<char, std::char_traits<char> >",
			   "std::string_view");
	return replace_all(text, "[abi:cxx11]", "");
}

static char *plain_parameters(const char *function)
{
	char *text = replace_all(xstrdup(function + overload_name_length(function)), " ", "");

	for (size_t i = 0; i < ARRAY_SIZE(spellings); i++)
		text = replace_all(text, spellings[i].spelling, spellings[i].plain);
	return text;
}

static size_t count_consts(const char *text)
{
	size_t count = 0;

	for (text += overload_name_length(text); (text = strstr(text, "const")); text++)
		count++;
	return count;
}

void overloads_choose(const struct name_list *overloads, const char *typed, struct name_list *out)
{
	char *wanted = plain_parameters(typed);

	for (int exact = 1; exact >= 0 && !out->count; exact--)
		vector_for_each(overload, overloads) {
			char *own = plain_parameters(*overload);

			if (!strcmp(own, wanted) &&
			    (!exact || count_consts(*overload) == count_consts(typed)))
				name_list_add(out, *overload);
			free(own);
		}
	free(wanted);
}
