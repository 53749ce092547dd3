#include "arguments.h"
#include "values.h"

#define FIELD_NAME_MAX 32

/* Registers, addresses and the like go to the kernel as they are. */
static bool is_fetch_syntax(const char *expression)
{
	if (expression[0] == '$')
		return strncmp(expression, "$retval", 7) != 0 &&
		       strncmp(expression, "$arg", 4) != 0;
	return strchr("%@+-\\", expression[0]);
}

static bool has_field(const struct site_arguments *arguments, const char *name)
{
	char *wanted = xasprintf(" %s:", name);
	bool found = arguments->signature.length &&
		     memmem(arguments->signature.data, arguments->signature.length, wanted,
			    strlen(wanted));

	free(wanted);
	return found;
}

/* As perf names a field: by the last word of its expression. */
static char *short_name(const struct probe_argument *argument, size_t index)
{
	const char *expression = argument->expression, *last = expression + strlen(expression);

	if (argument->name)
		return xstrdup(argument->name);
	if (!strcmp(expression, "$retval"))
		return xstrdup("ret");
	if (strchr("+-\\", expression[0]))
		return xasprintf("arg%zu", index + 1);
	while (last > expression && !strchr(">.", last[-1]))
		last--;
	return probe_name_from(last, FIELD_NAME_MAX - strlen("_120"));
}

/* A name that was not chosen gets a number if an earlier argument has it. */
static char *name_field(const struct probe_definition *definition, size_t index)
{
	const struct probe_argument *arguments = definition->arguments.items;
	char *name = short_name(&arguments[index], index), *numbered;
	size_t uses = 0;

	for (size_t i = 0; i < index && !arguments[index].name; i++) {
		char *other = short_name(&arguments[i], i);

		uses += !strcmp(other, name);
		free(other);
	}
	if (!uses)
		return name;
	numbered = xasprintf("%s_%zu", name, uses + 1);
	free(name);
	return numbered;
}

static void add_field(struct site_arguments *out, const char *name, const char *fetch)
{
	const char *type = strrchr(fetch, ':');

	buffer_printf(&out->text, " %s=%s", name, fetch);
	buffer_printf(&out->signature, " %s%s", name, type ?: ":");
}

static int add_operand(struct site_arguments *out, const char *name, const struct operand *operand,
		       const char *type, struct error *err)
{
	struct buffer fetch = { 0 };
	int result = operand_format(&fetch, operand, type, err);

	if (!result)
		add_field(out, name, buffer_text(&fetch));
	buffer_free(&fetch);
	return result ? error_usage(err, "%s: %s", name, err->text) : 0;
}

/* $params and $vars: whatever can be fetched. */
static void add_all(const struct site *site, const struct site_values *values, bool locals_too,
		    struct site_arguments *out)
{
	vector_for_each(variable, &values->variables) {
		char *name = probe_name_from(variable->name, FIELD_NAME_MAX);
		struct operand operand = variable->operand;
		struct error ignored;

		if (operand.storage == STORAGE_POSITION)
			operand.offset = (int64_t)((uint64_t)operand.offset - site->bias);
		if ((locals_too || variable->is_parameter) && operand.storage != STORAGE_NONE &&
		    !has_field(out, name))
			add_operand(out, name, &operand,
				    c_type_is_text(&operand.type) ? "string" : NULL, &ignored);
		free(name);
	}
}

struct fetching {
	const struct sites *sites;
	const struct probe_definition *definition;
	bool at_return;
	size_t fetched[PROBE_ARGUMENTS_MAX]; /* at how many sites */
	bool exists[PROBE_ARGUMENTS_MAX];
	struct error unknown;
};

static int fetch_one(struct fetching *job, const struct site *site,
		     const struct site_values *values, size_t index, struct site_arguments *out,
		     struct error *err)
{
	const struct probe_argument *argument = &job->definition->arguments.items[index];
	const char *expression = argument->expression;
	char *name = name_field(job->definition, index);
	struct operand operand = { STORAGE_VALUE };
	int result = 0;

	if (!strcmp(expression, "$params") || !strcmp(expression, "$vars")) {
		add_all(site, values, expression[1] == 'v', out);
		result = values->typed ? 0 : site_refuse_unknown(job->sites, values, "each", err);
	} else if (is_fetch_syntax(expression)) {
		char *fetch = argument->type ? xasprintf("%s:%s", expression, argument->type) :
					       xstrdup(expression);

		add_field(out, name, fetch);
		free(fetch);
	} else {
		result = site_evaluate(job->sites, site, values, expression, &operand, err);
		if (!result && job->at_return && strncmp(expression, "$retval", 7) != 0 &&
		    operand.storage != STORAGE_POSITION && operand.storage != STORAGE_SYMBOL)
			result = error_usage(err,
					     "%s is gone when the function returns. FUNC%%time "
					     "gives arguments and result together.",
					     expression);
		if (!result && operand.storage != STORAGE_NONE)
			result = add_operand(out, name, &operand, argument->type, err);
	}
	free(name);
	job->exists[index] |= !result;
	job->fetched[index] += !result && operand.storage != STORAGE_NONE;
	return result;
}

/* A timed function's arguments are read at its entry, and its result at the return. */
static bool belongs_here(const struct fetching *job, size_t index)
{
	const char *expression = job->definition->arguments.items[index].expression;

	return job->definition->moment != PROBE_TIMED ||
	       job->at_return == !!strstr(expression, "$retval");
}

static void add_result(const struct fetching *job, const struct site_values *values,
		       struct site_arguments *out)
{
	struct operand operand = operand_at(STORAGE_VALUE, "$retval", 0);
	enum c_class class = c_type_shape(&values->result).class;
	struct error ignored;

	for (size_t i = 0; i < job->definition->arguments.count; i++) {
		const struct probe_argument *argument = &job->definition->arguments.items[i];

		if (belongs_here(job, i) || !strcmp(argument->name ?: argument->expression, "ret"))
			return;
	}
	operand.type = values->result;
	if (!values->typed || class == C_INTEGER || class == C_POINTER)
		add_operand(out, "ret", &operand, NULL, &ignored);
}

static int check_coverage(struct fetching *job, struct name_list *notes, struct error *err)
{
	for (size_t i = 0; i < job->definition->arguments.count; i++) {
		const char *expression = job->definition->arguments.items[i].expression;
		size_t missing = job->sites->count - job->fetched[i];

		if (!belongs_here(job, i) || !missing)
			continue;
		if (!job->exists[i]) {
			*err = job->unknown;
			return 1;
		}
		if (!job->fetched[i]) {
			error_usage(err,
				    "%s is optimised away here, or is where a probe cannot read "
				    "it. Try another line: -V POINT lists what can be read.",
				    expression);
			return 1;
		}
		vector_push(notes, xasprintf("%s cannot be read at %zu of the %zu places, whose "
					     "hits will lack it",
					     expression, missing, job->sites->count));
	}
	return 0;
}

int sites_fetch(struct resolver *resolver, const struct sites *sites,
		const struct probe_definition *definition, bool at_return,
		struct site_arguments *out, struct name_list *notes, struct error *err)
{
	struct fetching job = { sites, definition, at_return };
	int result = 0;

	for (size_t s = 0; s < sites->count && result >= 0; s++) {
		struct site_values values;

		site_read_values(resolver, sites, &sites->items[s], &values);
		for (size_t i = 0; i < definition->arguments.count && result >= 0; i++) {
			if (!belongs_here(&job, i))
				continue;
			result = fetch_one(&job, &sites->items[s], &values, i, &out[s], err);
			if (result > 0)
				job.unknown = *err;
		}
		if (at_return)
			add_result(&job, &values, &out[s]);
		vector_free(&values.variables);
	}
	return result < 0 ? -1 : check_coverage(&job, notes, err);
}
