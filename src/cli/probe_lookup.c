/* -F, -V and -L: what there is to probe. */
#include <fnmatch.h>
#include <ttop/base/escape.h>

#include "probe.h"
#include "src/sources/probes/plan/completions.h"

#define TAB_WIDTH 8

static void print_line(struct buffer *out, const char *text)
{
	escape_message(out, text);
	buffer_add_char(out, '\n');
}

static int list_functions(const struct probe_settings *settings, struct resolver *resolver,
			  struct buffer *out, struct error *err)
{
	struct probe_choices choices = { 0 };
	size_t shown = 0;

	if (choices_of_functions(resolver, settings->binary, &choices, err))
		return -1;
	vector_for_each(choice, &choices) {
		if (fnmatch(settings->functions, choice->text, 0))
			continue;
		shown++;
		escape_message(out, choice->text);
		if (choice->detail)
			buffer_printf(out, "  [%s]", choice->detail);
		buffer_add_char(out, '\n');
	}
	probe_choices_free(&choices);
	return shown ? 0 : error_set(err, "no function matches '%s'", settings->functions);
}

static void print_variable(struct buffer *out, const struct probe_choice *choice)
{
	char *line = xasprintf("%-24s %s%s", choice->text, choice->detail,
			       choice->is_absent ? "  (cannot be read here)" : "");

	print_line(out, line);
	free(line);
}

/* As perf does it: only the lines that can be probed have a number. */
static void print_source_line(struct buffer *out, const struct probe_choice *choice)
{
	struct buffer line = { 0 };

	buffer_printf(&line, "%6s  ", choice->is_absent ? "" : choice->text);
	if (choice->detail)
		text_format_code(&line, choice->detail, strlen(choice->detail), TAB_WIDTH);
	if (choice->detail || !choice->is_absent)
		print_line(out, buffer_text(&line));
	buffer_free(&line);
}

/* -V, or with @lines, -L. */
static int describe_point(const struct probe_settings *settings, struct resolver *resolver,
			  struct buffer *out, const char *text, bool lines, struct error *err)
{
	struct probe_choices choices = { 0 };
	struct probe_definition definition;
	struct buffer title = { 0 };
	int result = probe_definition_parse(&definition, text, settings->binary, err);

	if (!result && definition.syntax != PROBE_SYNTAX_POINT)
		result = error_usage(err, "'%s' is no function or line", text);
	if (!result && lines)
		result = choices_of_lines(resolver, &definition, &title, &choices, err);
	else if (!result)
		result = choices_of_variables(
			resolver, &definition,
			definition.arguments.count ? definition.arguments.items->expression : NULL,
			&choices, err);
	if (title.length)
		print_line(out, buffer_text(&title));
	vector_for_each(choice, &choices)
		(lines ? print_source_line : print_variable)(out, choice);
	probe_choices_free(&choices);
	probe_definition_free(&definition);
	buffer_free(&title);
	return result;
}

int probe_look_up(const struct probe_settings *settings, struct resolver *resolver,
		  struct buffer *out, struct error *err)
{
	if ((settings->functions && list_functions(settings, resolver, out, err)) ||
	    (settings->variables &&
	     describe_point(settings, resolver, out, settings->variables, false, err)))
		return -1;
	return settings->lines ?
		       describe_point(settings, resolver, out, settings->lines, true, err) :
		       0;
}
