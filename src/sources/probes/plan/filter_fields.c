#include <ttop/base/file.h>

#include "filter_fields.h"
#include "plan.h"
#include "src/sources/probes/fetch/arguments.h"
#include "src/sources/probes/tracefs/layout.h"

/* Gives the field of each term the name that @rename returns for it, unless that is NULL. */
static void rename_fields(char **filter,
			  char *(*rename)(void *context, const struct filter_term *term),
			  void *context)
{
	struct filter_terms terms = { 0 };
	struct buffer out = { 0 };
	size_t copied = 0;

	if (!*filter)
		return;
	filter_terms_parse(&terms, *filter);
	vector_for_each(term, &terms) {
		bool is_kernels = filter_field_is_common(term->field) ||
				  strstr(term->field, ".ustring") ||
				  strstr(term->field, ".function");
		char *name = is_kernels ? NULL : rename(context, term);

		if (!name)
			continue;
		buffer_add(&out, *filter + copied, term->start - copied);
		buffer_add_text(&out, name);
		copied = term->field_end;
		free(name);
	}
	buffer_add_text(&out, *filter + copied);
	filter_terms_free(&terms);
	free(*filter);
	*filter = buffer_take(&out);
}

static char *find_or_add_argument(void *context, const struct filter_term *term)
{
	struct probe_definition *definition = context;
	bool is_result = definition->moment != PROBE_AT_PLACE && !strcmp(term->field, "ret");
	const char *expression = is_result ? "$retval" : term->field;
	size_t count = definition->arguments.count;

	for (size_t i = 0; i < count; i++) {
		char *name = argument_field_name(definition, i);

		if (!strcmp(name, term->field))
			return name;
		free(name);
	}
	for (size_t i = 0; i < count; i++)
		if (!strcmp(definition->arguments.items[i].expression, expression))
			return argument_field_name(definition, i);
	if (count == PROBE_ARGUMENTS_MAX)
		return NULL;
	vector_push(
		&definition->arguments,
		(struct probe_argument){ .expression = xstrdup(expression), .for_filter = true });
	return argument_field_name(definition, count);
}

void filter_add_arguments(struct probe_definition *definition, char **filter)
{
	rename_fields(filter, find_or_add_argument, definition);
}

struct base_fields {
	struct probe_choices fields;
	const char *arguments;
	struct buffer *out;
};

static bool has_argument(const char *arguments, const char *name)
{
	char *word = xasprintf(" %s=", name);
	bool found = strstr(arguments, word);

	free(word);
	return found;
}

static char *fetch_base_field(void *context, const struct filter_term *term)
{
	struct base_fields *base = context;

	vector_for_each(field, &base->fields) {
		if (strcmp(field->text, term->field) != 0 || !*field->type ||
		    has_argument(base->arguments, term->field))
			continue;

		char *name = xasprintf(FIELD_FOR_FILTER "%.24s", field->text);
		bool is_pointer = strchr(field->detail, '*') && strstr(field->type, "string");

		if (!has_argument(buffer_text(base->out), name))
			buffer_printf(base->out, is_pointer ? " %s=+0($%s):%s" : " %s=$%s:%s", name,
				      field->text, field->type);
		return name;
	}
	return NULL;
}

void filter_add_base_fields(struct tracing *tracing, const char *base, const char *arguments,
			    char **filter, struct buffer *out)
{
	struct base_fields context = { .arguments = arguments, .out = out };
	char *group = xstrndup(base, strcspn(base, "/"));
	struct error ignored;

	if (*filter && tracing &&
	    !choices_of_fields(tracing, group, path_basename(base), &context.fields, &ignored))
		rename_fields(filter, fetch_base_field, &context);
	probe_choices_free(&context.fields);
	free(group);
}
