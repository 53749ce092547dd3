/* From a definition back to its text. */
#include <ctype.h>
#include <strings.h>
#include <ttop/sources/probe_definition.h>

#define DIGITS "0123456789"

void probe_format_word(struct buffer *out, const char *word)
{
	bool plain = !strchr("-!", word[0]) && !strstr(word, ":::");

	for (const char *at = word; *at; at++) {
		if (at[0] == ':' && at[1] == ':' && at[2])
			at++;
		else if (!isascii(*at) || strchr(" :=+@%;#*,()", *at))
			plain = false;
	}
	buffer_printf(out, plain ? "%s" : "\"%s\"", word);
}

static bool looks_like_other_syntax(const char *function, const char *binary)
{
	bool is_prefix = strchr("pre", function[0]) && !function[1 + strspn(function + 1, DIGITS)];

	return strpbrk(function, "/-") || !strcmp(function, "mem") ||
	       probe_is_source_file(function) || !function[strspn(function, DIGITS)] ||
	       (!binary && (is_prefix || !strcasecmp(function, "select")));
}

void probe_definition_format_place(struct buffer *out, const struct probe_definition *definition)
{
	const char *binary = definition->binary, *function = definition->function;

	if (binary) {
		if (strchr(binary, '/'))
			probe_format_word(out, binary);
		else
			buffer_printf(out, "\"%s\"", binary);
		buffer_add_char(out, ':');
	}
	if (definition->syntax == PROBE_SYNTAX_WATCH)
		buffer_printf(out, "mem:%s", definition->body);
	if (definition->marker)
		buffer_printf(out, "%%%s", definition->marker);
	if (function && looks_like_other_syntax(function, binary))
		buffer_printf(out, "\"%s\"", function);
	else if (function)
		probe_format_word(out, function);
	if (definition->with_parts)
		buffer_add_text(out, ".*");
	if (definition->file) {
		size_t start = out->length;

		probe_format_word(out, definition->file);
		if (function || out->data[start] == '"' ||
		    !probe_is_source_file(definition->file)) {
			out->length = start;
			buffer_add_char(out, '@');
			probe_format_word(out, definition->file);
		}
	}
	if (definition->has_line)
		buffer_printf(out, ":%u", definition->line);
	if (definition->offset)
		buffer_printf(out, "+%llu", (unsigned long long)definition->offset);
}

static void format_label(struct buffer *out, const struct probe_definition *definition,
			 char separator)
{
	if (definition->group)
		buffer_printf(out, "%s%c", definition->group, separator);
	buffer_add_text(out, definition->name);
}

static void format_point(struct buffer *out, const struct probe_definition *definition)
{
	probe_definition_format_place(out, definition);
	if (definition->moment != PROBE_AT_PLACE)
		buffer_add_text(out, definition->moment == PROBE_TIMED ? "%time" : "%return");
	vector_for_each(argument, &definition->arguments) {
		buffer_add_char(out, ' ');
		if (argument->name)
			buffer_printf(out, "%s=", argument->name);
		buffer_add_text(out, argument->expression);
		if (argument->type)
			buffer_printf(out, ":%s", argument->type);
	}
}

void probe_definition_format(struct buffer *out, const struct probe_definition *definition)
{
	if (definition->syntax == PROBE_SYNTAX_EVENT) {
		format_label(out, definition, ':');
	} else if (definition->syntax == PROBE_SYNTAX_RAW) {
		buffer_add_text(out, definition->prefix);
		if (definition->name) {
			buffer_add_char(out, ':');
			format_label(out, definition, '/');
		}
		buffer_printf(out, " %s", definition->body);
	} else {
		if (definition->name) {
			format_label(out, definition, '/');
			buffer_add_char(out, '=');
		}
		if (definition->syntax == PROBE_SYNTAX_SQL)
			buffer_add_text(out, definition->body);
		else
			format_point(out, definition);
	}
	if (definition->filter)
		buffer_printf(out, " if %s", definition->filter);
}
