/* -F, -V and -L: what there is to probe. */
#include <ctype.h>
#include <fnmatch.h>
#include <ttop/base/escape.h>
#include <ttop/base/fuzzy.h>

#include "probe.h"
#include "src/sources/probes/define/listing.h"
#include "src/sources/probes/plan/completions.h"
#include "src/sources/probes/plan/expansion.h"
#include "src/sources/probes/sites/overloads.h"
#include "src/sources/probes/tracefs/layout.h"

#define TAB_WIDTH 8

static void print_line(struct buffer *out, const char *text)
{
	escape_message(out, text);
	buffer_add_char(out, '\n');
}

static void print_choice(struct buffer *out, const char *text, const char *detail,
			 const char *fields)
{
	escape_message(out, text);
	if (detail)
		buffer_printf(out, "  [%s]", detail);
	buffer_add_text(out, fields && *fields ? "  " : "");
	print_line(out, fields ?: "");
}

/* A glob without a colon is for the name alone. */
static void list_events(struct tracing *tracing, const char *glob, struct suggestion *suggestion,
			struct probe_choices *events, struct buffer *out)
{
	events_list(tracing, events);
	vector_for_each(event, events) {
		const char *name = strchr(event->text, ':') + 1;
		const char *compared = strchr(glob, ':') ? event->text : name;

		suggestion_offer(suggestion, compared);
		if (fnmatch(glob, compared, 0) || strstr(event->text, "ttop_"))
			continue;

		char *group = xstrndup(event->text, (size_t)(name - 1 - event->text));

		event->fields = fields_of_event(tracing, group, name);
		print_choice(out, event->text, "tracepoint", event->fields);
		free(group);
	}
}

/* An overload also goes by its bare name, and a marker by its own without the provider. */
static bool choice_matches(const char *glob, const struct probe_choice *choice)
{
	char *name = xstrndup(choice->text, overload_name_length(choice->text));
	const char *colon = choice->fields ? strchr(choice->text, ':') : NULL;
	bool matches = !fnmatch(glob, choice->text, 0) || !fnmatch(glob, name, 0) ||
		       (colon && !fnmatch(glob + (glob[0] == '%'), colon + 1, 0));

	free(name);
	return matches;
}

static int list_functions(const struct probe_settings *settings, const struct planner *planner,
			  struct buffer *out, struct error *err)
{
	struct probe_choices choices = { 0 }, events = { 0 };
	const char *glob = settings->functions;
	struct suggestion suggestion = { glob };
	size_t before = out->length;
	int result = 0;

	if (settings->binary || !strchr(glob, ':'))
		result = choices_of_functions(planner->resolver, settings->binary, &choices, err);
	vector_for_each(choice, &choices) {
		if (choice_matches(glob, choice))
			print_choice(out, choice->text, choice->detail, choice->fields);
		else if (out->length == before && !strpbrk(glob, "*?["))
			suggestion_offer(&suggestion, choice->text);
	}
	if (!settings->binary && planner->tracing)
		list_events(planner->tracing, glob, &suggestion, &events, out);
	if (!result && out->length == before && suggestion.best)
		result = error_set(err, "no function matches '%s', nor an event. Did you mean %s?",
				   glob, suggestion.best);
	else if (!result && out->length == before)
		result = error_set(err, "no function matches '%s', nor %s", glob,
				   settings->binary ? "a marker" :
				   planner->tracing ? "an event" :
						      "can events be listed without sudo");
	probe_choices_free(&choices);
	probe_choices_free(&events);
	return result;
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

/* Cuts "-LAST" or "+COUNT" off "PLACE:FIRST", and gives a bare file its first line. */
static char *take_range(const char *text, struct line_range *range, struct error *err)
{
	const char *colon = strrchr(text, ':');
	char *sign = NULL, *end = NULL;
	unsigned long first =
		colon && isdigit((unsigned char)colon[1]) ? strtoul(colon + 1, &sign, 10) : 0;
	unsigned long last =
		sign && *sign && strchr("-+", *sign) && isdigit((unsigned char)sign[1]) ?
			strtoul(sign + 1, &end, 10) :
			0;

	*range = (struct line_range){ 0, UINT32_MAX };
	if (!end || *end)
		return xasprintf("%s%s", text,
				 probe_is_source_file(text) && !strchr(text, '@') ? ":1" : "");
	if (first > INT32_MAX / 2 || last > INT32_MAX / 2 ||
	    (*sign == '-' ? last < first : !last)) {
		error_usage(err, "'%s' is no range of lines. Write it like 10-14 or 10+5.",
			    colon + 1);
		return NULL;
	}
	*range = (struct line_range){ (uint32_t)first,
				      (uint32_t)(*sign == '-' ? last : first + last - 1) };
	return xstrndup(text, (size_t)(sign - text));
}

/* A glob stands for its first match. */
static int parse_point(struct probe_definition *out, const struct planner *planner,
		       const char *text, const char *binary, struct error *err)
{
	struct expansion expansion = { 0 };
	struct buffer whole = { 0 };
	int result = probe_definition_parse(out, text, binary, err);

	if (result)
		return -1;
	probe_definition_format(&whole, out);
	probe_definition_free(out);
	result = expansion_make(&expansion, planner, buffer_text(&whole), err) ?:
			 probe_definition_parse(out, expansion.texts.items[0], NULL, err);
	expansion_free(&expansion);
	buffer_free(&whole);
	return result;
}

static int list_fields(struct tracing *tracing, const struct probe_definition *definition,
		       struct probe_choices *out, struct error *err)
{
	char *found = events_find(tracing, definition->group, definition->name, err);
	int result =
		found ? choices_of_fields(tracing, definition->group, definition->name, out, err) :
			-1;

	free(found);
	return result;
}

/* -V, or with @lines, -L. */
static int describe_point(const struct probe_settings *settings, const struct planner *planner,
			  struct buffer *out, const char *text, bool lines, struct error *err)
{
	struct probe_choices choices = { 0 };
	struct probe_definition definition = { 0 };
	struct buffer title = { 0 };
	struct line_range range;
	char *place = lines ? take_range(text, &range, err) : xstrdup(text);
	int result = place ? parse_point(&definition, planner, place, settings->binary, err) : -1;

	free(place);
	if (!result && lines && !definition.function)
		range.first = definition.line;
	if (!result && !lines && definition.syntax == PROBE_SYNTAX_EVENT)
		result = list_fields(planner->tracing, &definition, &choices, err);
	else if (!result && definition.syntax != PROBE_SYNTAX_POINT)
		result = error_usage(err, "'%s' is no function or line", text);
	else if (!result && lines)
		result = choices_of_lines(planner->resolver, &definition, range, &title, &choices,
					  err);
	else if (!result)
		result = choices_of_variables(
			planner->resolver, &definition,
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

int probe_look_up(const struct probe_settings *settings, const struct planner *planner,
		  struct buffer *out, struct error *err)
{
	if ((settings->functions && list_functions(settings, planner, out, err)) ||
	    (settings->variables &&
	     describe_point(settings, planner, out, settings->variables, false, err)))
		return -1;
	return settings->lines ?
		       describe_point(settings, planner, out, settings->lines, true, err) :
		       0;
}
