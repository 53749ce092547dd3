#include <ttop/base/file.h>
#include <ttop/base/text.h>
#include <ttop/explain/imports.h>

/* The file of the innermost Python frame that does more than wrap a call; else "". */
static const char *asking_file(const struct stack *stack)
{
	for (size_t i = 0; stack && i < stack->language_end; i++) {
		const struct location *location = stack->frames[i].location;

		if (location->language != LANGUAGE_PYTHON)
			continue;

		const char *file = location->names->file ?: "";

		if (strcmp(file, "<frozen genericpath>") && !ends_with(file, "/genericpath.py"))
			return file;
	}
	return "";
}

/* It looks for the standard library and for settings that few installations have. */
static bool is_startup(const char *file)
{
	const char *version = strstr(file, "/python3.");

	return !strcmp(file, "<frozen getpath>") || !strcmp(file, "<frozen site>") ||
	       (version && !strcmp(strchrnul(version + 1, '/'), "/site.py"));
}

/*
 * A package may have any form of __init__, or none. Source stands in for cached code, and a
 * directory for the standard library's archive.
 */
static bool has_alternative(const char *path)
{
	const char *name = path_basename(path);

	return starts_with(name, "__init__.") ||
	       (ends_with(name, ".pyc") && strstr(path, "__pycache__/")) ||
	       (ends_with(name, ".zip") && starts_with(name, "python3"));
}

bool import_search_is_routine(const struct stack *stack, const char *path)
{
	const char *file = asking_file(stack);

	if (!strcmp(file, "<frozen importlib._bootstrap_external>") ||
	    !strcmp(file, "<frozen zipimport>"))
		return path && has_alternative(path);
	return is_startup(file);
}
