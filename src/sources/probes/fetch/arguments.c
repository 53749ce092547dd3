#include <inttypes.h>
#include <ttop/base/text.h>
#include <ttop/debuginfo/code.h>

#include "abi.h"
#include "arguments.h"
#include "values.h"

/* Registers, addresses and the like go to the kernel as they are. */
static bool is_fetch_syntax(const char *expression)
{
	if (expression[0] == '$')
		return !starts_with(expression, "$retval") && !starts_with(expression, "$arg");
	return strchr("%@+-\\", expression[0]);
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
char *argument_field_name(const struct probe_definition *definition, size_t index)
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

struct fetching {
	const struct resolver *resolver;
	const struct sites *sites;
	const struct probe_definition *definition;
	bool at_return;
	struct filter_terms filter;
	size_t fetched[PROBE_ARGUMENTS_MAX]; /* at how many sites */
	bool exists[PROBE_ARGUMENTS_MAX], is_float[PROBE_ARGUMENTS_MAX];
	struct error unknown;
};

static struct field_request request_for(const struct fetching *job, const char *name,
					const char *type)
{
	return (struct field_request){ name, type,
				       job->sites->user ? job->sites->image->file : NULL,
				       &job->filter };
}

static bool is_wildcard(const char *expression)
{
	return !strcmp(expression, "$params") || !strcmp(expression, "$vars");
}

/* Whether a return probe can read it. For an argument, that changes how it is fetched. */
static bool reach_at_return(const struct fetching *job, struct operand *operand)
{
	return operand->storage == STORAGE_POSITION || operand->storage == STORAGE_SYMBOL ||
	       strstr(operand->base, "$retval") || strchr(operand->base, '@') ||
	       (!job->sites->user && job->resolver->returns_keep_arguments &&
		abi_name_saved_argument(operand));
}

static int refuse_at_return(const char *expression, struct error *err)
{
	return error_usage(err,
			   "%s is gone when the function returns. FUNC%%time gives arguments and "
			   "result together.",
			   expression);
}

/* $params and $vars: whatever can be fetched. */
static int add_all(const struct fetching *job, const struct site *site,
		   const struct site_values *values, const char *wildcard,
		   struct site_arguments *out, struct error *err)
{
	if (!values->typed)
		return site_refuse_unknown(job->sites, values, "each", err);
	if (job->at_return && (job->sites->user || !job->resolver->returns_keep_arguments))
		return refuse_at_return(wildcard, err);
	vector_for_each(variable, &values->variables) {
		char *name = probe_name_from(variable->name, FIELD_NAME_MAX);
		struct operand operand = variable->operand;
		struct field_request request =
			request_for(job, name, c_type_is_text(&operand.type) ? "string" : NULL);
		struct error ignored;

		if (operand.storage == STORAGE_POSITION)
			operand.offset = (int64_t)((uint64_t)operand.offset - site->bias);
		if ((wildcard[1] == 'v' || variable->is_parameter) &&
		    operand.storage != STORAGE_NONE && !fields_have(out, name) &&
		    (!job->at_return || reach_at_return(job, &operand)))
			fields_add_operand(out, &request, &operand, &ignored);
		free(name);
	}
	return 0;
}

static bool is_compared_with_text(const struct fetching *job, const char *name)
{
	vector_for_each(term, &job->filter)
		if (term->is_quoted && !strcmp(term->field, name))
			return true;
	return false;
}

static int add_variable(const struct fetching *job, const struct probe_argument *argument,
			struct field_request *request, struct operand *operand,
			struct site_arguments *out, struct error *err)
{
	struct c_shape shape = c_type_shape(&operand->type);

	if (job->at_return && !reach_at_return(job, operand))
		return refuse_at_return(argument->expression, err);
	if (shape.class == C_FLOAT && !strcmp(argument->expression, "$retval") && !argument->type)
		operand->storage = STORAGE_NONE;
	if (argument->for_filter && shape.class == C_POINTER &&
	    c_type_shape(&shape.target).size == 1 && is_compared_with_text(job, request->name))
		request->type = "string";
	return operand->storage == STORAGE_NONE ? 0 :
						  fields_add_operand(out, request, operand, err);
}

static int fetch_one(struct fetching *job, const struct site *site,
		     const struct site_values *values, size_t index, struct site_arguments *out,
		     struct error *err)
{
	const struct probe_argument *argument = &job->definition->arguments.items[index];
	const char *expression = argument->expression;
	char *name = argument_field_name(job->definition, index);
	struct field_request request = request_for(job, name, argument->type);
	struct operand operand = { STORAGE_VALUE };
	int result = 0;

	if (is_wildcard(expression))
		result = add_all(job, site, values, expression, out, err);
	else if (is_fetch_syntax(expression))
		result = fields_add_fetch(out, &request, expression, err);
	else if (!argument->for_filter || !fields_have(out, name))
		result = site_evaluate(job->sites, site, values, expression, &operand, err) ?:
				 add_variable(job, argument, &request, &operand, out, err);
	if (result > 0 && argument->for_filter)
		error_set(err, "Field not found for the filter: %s", err->text);
	free(name);
	job->exists[index] |= !result;
	job->is_float[index] |= c_type_shape(&operand.type).class == C_FLOAT;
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
	struct field_request request = request_for(job, "ret", NULL);
	struct error ignored;

	for (size_t i = 0; i < job->definition->arguments.count; i++) {
		const struct probe_argument *argument = &job->definition->arguments.items[i];

		if ((belongs_here(job, i) && !argument->for_filter) || fields_have(out, "ret") ||
		    !strcmp(argument->name ?: argument->expression, "ret"))
			return;
	}
	operand.type = values->result;
	if (!values->typed || class == C_INTEGER || class == C_POINTER)
		fields_add_operand(out, &request, &operand, &ignored);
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
		if (!job->fetched[i] && job->is_float[i]) {
			error_usage(
				err,
				"%s is in a floating-point register here, where a probe cannot "
				"read it, or is optimised away. Probe where it is in memory: -V "
				"POINT lists what can be read.",
				expression);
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
		const struct probe_definition *definition, const char *filter, bool at_return,
		struct site_arguments *out, struct name_list *notes, struct error *err)
{
	struct fetching job = { resolver, sites, definition, at_return };
	int result = 0;

	filter_terms_parse(&job.filter, filter);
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
	filter_terms_free(&job.filter);
	return result < 0 ? -1 : check_coverage(&job, notes, err);
}

static bool wants_stored_float(const struct site *site, const struct probe_definition *definition)
{
	struct debug_variables variables = { 0 };
	bool wanted = false;

	scope_list_variables(&site->scope, &variables);
	vector_for_each(variable, &variables) {
		if (!variable->is_parameter || variable->home != HOME_MEMORY ||
		    c_type_shape(&variable->type).class != C_FLOAT)
			continue;
		vector_for_each(argument, &definition->arguments)
			wanted |= is_wildcard(argument->expression) ||
				  !strcmp(argument->expression, variable->name);
	}
	vector_free(&variables);
	return wanted;
}

void sites_reach_floats(struct sites *sites, const struct probe_definition *definition)
{
	if (!sites->user || definition->moment != PROBE_AT_PLACE)
		return;
	vector_for_each(site, sites) {
		uint64_t end =
			site->symbol && site->scope.depth && wants_stored_float(site, definition) ?
				scope_prologue_end(&site->scope) :
				0;

		if (end <= site->scope.address || !address_fit_for_uprobe(sites->image->file, &end))
			continue;
		scope_at(sites->image->file, end, &site->scope);
		free(site->place);
		site->place = xasprintf("0x%" PRIx64, end - site->bias);
		site->symbol = NULL;
	}
}
