/* Writes ftrace's filters and reads them back, because an empty one traces every function. */
#include "private.h"

#include <ctype.h>
#include <errno.h>

static int append(struct ftrace_instance *instance, const char *file, const char *glob,
		  const char *command, struct error *err)
{
	char *line = xasprintf("%s%s", glob, command);
	int result = ftrace_instance_append(instance, file, line, NULL, err);

	free(line);
	return result;
}

static bool belongs(const struct function_run *run, const struct traceable_function *function,
		    enum function_role role)
{
	return role == FUNCTIONS_SKIPPED || function_is_chosen(function, &run->choice, role);
}

/* The kernel scans all functions for each line, so globs are passed unexpanded if possible. */
static bool suits_kernel(const struct function_run *run, const char *pattern,
			 enum function_role role, const char *command)
{
	const char *module = strrchr(pattern, ':');

	/* The kernel mistakes a module name such as 9pnet for an index. */
	if (module && (command[0] || role == FUNCTIONS_GRAPHED || isdigit(module[1])))
		return false;
	vector_for_each(function, run->catalog)
		if (function_matches(function, pattern) && !belongs(run, function, role))
			return false;
	return true;
}

static int write_pattern(const struct function_run *run, struct ftrace_instance *instance,
			 const char *file, const char *pattern, enum function_role role,
			 const char *command, struct error *err)
{
	if (suits_kernel(run, pattern, role, command))
		return append(instance, file, pattern, command, err);
	vector_for_each(function, run->catalog)
		if (function_matches(function, pattern) && belongs(run, function, role) &&
		    append(instance, file, function->name, command, err))
			return -1;
	return 0;
}

int function_filter_verify(const char *text, const struct function_choice *choice,
			   enum function_role role, struct error *err)
{
	char *names = xstrdup(text);

	/* Separates the name from the command in "NAME:stacktrace:unlimited". */
	for (char *colon = names; (colon = strchr(colon, ':'));)
		memset(colon, ' ', strcspn(colon, "\n"));

	struct function_catalog *armed = function_catalog_parse(names);
	size_t stray = 0;

	/* A line for one module's function also enables those of that name elsewhere. */
	for (size_t i = 0; i < armed->count;) {
		const char *name = armed->items[i].name;
		bool chosen = false;

		for (; i < armed->count && !strcmp(armed->items[i].name, name); i++)
			chosen = chosen || function_is_chosen(&armed->items[i], choice, role);
		stray += !chosen;
	}

	bool sound = armed->count && !stray && text[0] != '#';

	function_catalog_free(armed);
	if (!sound)
		return error_set(err,
				 "the kernel's function filter is not what ttop wrote, so nothing "
				 "was traced. Try the functions by their full names.");
	return 0;
}

int function_filter_write(const struct function_run *run, struct ftrace_instance *instance,
			  const char *file, enum function_role role, const char *command,
			  struct error *err)
{
	struct buffer text = { 0 };
	int result;

	vector_for_each(pattern, &run->choice.patterns[role])
		if (write_pattern(run, instance, file, *pattern, role, command, err))
			return -1;
	if (role == FUNCTIONS_SKIPPED)
		return 0;
	if (ftrace_instance_read(instance, file, &text))
		result = tracing_explain(err, errno, "read the function filter back");
	else
		result = function_filter_verify(text.data, &run->choice, role, err);
	buffer_free(&text);
	return result;
}
