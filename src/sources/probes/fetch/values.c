#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <ttop/arch/registers.h>
#include <ttop/base/fuzzy.h>
#include <ttop/base/text.h>

#include "abi.h"
#include "marker_operands.h"
#include "values.h"

/* A STORAGE_POSITION holds an address until the site's bias is taken off. */
static struct operand operand_of(const struct debug_variable *variable, bool in_kernel)
{
	const char *name = abi_register_name(variable->dwarf_register);
	struct operand operand = { STORAGE_NONE };

	if (variable->home == HOME_CONSTANT) {
		operand.storage = STORAGE_VALUE;
		snprintf(operand.base, sizeof(operand.base), "\\0x%" PRIx64, variable->number);
	} else if (variable->home == HOME_ADDRESS || variable->home == HOME_DECLARED) {
		operand = in_kernel ? operand_at(STORAGE_SYMBOL, variable->name, 0) :
				      operand_at(STORAGE_POSITION, "", (int64_t)variable->number);
	} else if (variable->home == HOME_REGISTER_PAIR && name &&
		   abi_register_name(variable->number)) {
		operand = operand_at(STORAGE_PAIR, name, 0);
		operand.second = abi_register_name(variable->number);
	} else if (variable->home == HOME_BEHIND_MEMORY && name) {
		operand.storage = STORAGE_MEMORY;
		snprintf(operand.base, sizeof(operand.base), "%+" PRId64 "(%s)",
			 (int64_t)variable->number, name);
	} else if ((variable->home == HOME_REGISTER || variable->home == HOME_MEMORY) && name) {
		operand = operand_at(variable->home == HOME_MEMORY ? STORAGE_MEMORY : STORAGE_VALUE,
				     name, (int64_t)variable->number);
	}
	operand.needs_prologue = variable->needs_prologue;
	operand.type = variable->type;
	return operand;
}

/* On arm64, clang counts a frame's slots upward from the stack pointer that the prologue leaves. */
static bool operand_needs_prologue(const struct operand *operand)
{
	return operand->storage == STORAGE_MEMORY &&
	       (operand->needs_prologue || ABI_NATIVE == ABI_ARM64 ||
		strcmp(operand->base, "%sp") != 0 || operand->offset < ABI_RETURN_POP);
}

/* At entry the frame is not built yet, so parameters are found by the calling convention. */
static void apply_convention(const struct c_signature *signature, bool keeps_abi,
			     struct variables *variables)
{
	for (size_t i = 0; i < signature->parameters.count; i++) {
		const struct c_member *parameter = &signature->parameters.items[i];
		struct operand operand = abi_parameter(signature, i);
		struct variable *known = NULL;

		if (!parameter->name)
			continue;
		if (!keeps_abi)
			operand.storage = STORAGE_NONE;
		vector_for_each(variable, variables)
			if (variable->is_parameter && !strcmp(variable->name, parameter->name))
				known = variable;
		if (!known)
			vector_push(variables, (struct variable){ parameter->name, true, operand });
		else if (operand_needs_prologue(&known->operand))
			known->operand = operand;
	}
}

void site_read_values(struct resolver *resolver, const struct sites *sites, const struct site *site,
		      struct site_values *out)
{
	struct c_signature signature = { 0 };

	*out = (struct site_values){ 0 };
	if (site->marker_args) {
		marker_list_variables(site->marker_args, &out->variables);
		out->typed = true;
	} else if (site->scope.depth && elf_file_is_native(sites->image->file)) {
		struct debug_variables found = { 0 };

		scope_list_variables(&site->scope, &found);
		vector_for_each(variable, &found)
			vector_push(&out->variables,
				    (struct variable){ variable->name, variable->is_parameter,
						       operand_of(variable, !sites->user) });
		vector_free(&found);
		scope_signature(&site->scope, &signature);
		out->typed = true;
	} else if (!sites->user && site->symbol) {
		const struct kernel_types *btf = resolver_btf(resolver, site->module);
		char *name = xstrndup(site->symbol, strcspn(site->symbol, "."));

		out->typed = btf && c_signature_of_btf(btf, name, &signature);
		free(name);
	}
	if (site->symbol) {
		apply_convention(&signature, site->keeps_abi, &out->variables);
		vector_for_each(variable, &out->variables)
			if (!variable->is_parameter && operand_needs_prologue(&variable->operand))
				variable->operand.storage = STORAGE_NONE;
	}
	out->result = signature.result;
	vector_free(&signature.parameters);
}

int site_refuse_unknown(const struct sites *sites, const struct site_values *values,
			const char *name, struct error *err)
{
	struct suggestion suggestion = { name };
	struct buffer known = { 0 };

	if (!values->typed && sites->user) {
		if (!probed_file_load_dwarf(sites->image, "variables by name", err))
			error_usage(err, "the debug information does not describe this function.");
		error_usage(err, "%s Or fetch %s by its position: $arg1, $arg2.", err->text, name);
		return 1;
	}
	vector_for_each(variable, &values->variables) {
		suggestion_offer(&suggestion, variable->name);
		if (known.length < 300)
			buffer_printf(&known, "%s%s", known.length ? ", " : "", variable->name);
	}
	error_usage(err, "there is no variable '%s' here%s%s.", name, known.length ? ", only " : "",
		    buffer_text(&known));
	if (suggestion.best)
		error_usage(err, "%s Did you mean %s?", err->text, suggestion.best);
	buffer_free(&known);
	return 1;
}

static int look_up(const struct sites *sites, const struct site *site,
		   const struct site_values *values, const char *name, struct operand *out,
		   struct error *err)
{
	if (!strcmp(name, "$retval")) {
		*out = operand_at(STORAGE_VALUE, name, 0);
		out->type = values->result;
		return 0;
	}
	if (starts_with(name, "$arg") && isdigit((unsigned char)name[4])) {
		char *end;
		unsigned long position = strtoul(name + 4, &end, 10);

		if (*end || !position || position > 64)
			return error_usage(err, "arguments count from $arg1 to $arg64");
		if (!site->symbol || (sites->user && !elf_file_is_native(sites->image->file)))
			return error_usage(err,
					   "%s is known only at the entry of a function of "
					   "this architecture that is not inlined",
					   name);
		*out = abi_argument(position - 1);
		return 0;
	}
	vector_for_each(variable, &values->variables)
		if (!strcmp(variable->name, name)) {
			*out = variable->operand;
			return 0;
		}

	struct debug_variable global;

	if (!scope_find_global(&site->scope, name, sites->user, &global))
		return site_refuse_unknown(sites, values, name, err);
	*out = operand_of(&global, !sites->user);
	return 0;
}

int site_evaluate(const struct sites *sites, const struct site *site,
		  const struct site_values *values, const char *expression, struct operand *out,
		  struct error *err)
{
	size_t length = strcspn(expression, "-.[");
	char *name = xstrndup(expression, length);
	int result = look_up(sites, site, values, name, out, err);

	free(name);
	if (result)
		return result;
	if (out->storage == STORAGE_POSITION)
		out->offset = (int64_t)((uint64_t)out->offset - site->bias);
	if (operand_follow(out, expression + length, err))
		return error_usage(err, "%s: %s", expression, err->text);
	return 0;
}
