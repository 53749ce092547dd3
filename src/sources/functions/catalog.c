/* The functions that ftrace offers, and the patterns that choose among them. */
#include <errno.h>
#include <fnmatch.h>
#include <ttop/base/fuzzy.h>
#include <ttop/base/text.h>
#include <ttop/kernel/tracefs.h>
#include <ttop/sources/functions.h>

#define MODULE_SEPARATOR ":mod:"
#define MAX_PATTERN 255
#define NEAR_MATCHES 3

struct function_choice function_choice_copy(const struct function_choice *choice)
{
	struct function_choice copy = { .allow_many = choice->allow_many,
					.limits = choice->limits,
					.returns = choice->returns };

	for (int role = 0; role < FUNCTION_ROLE_COUNT; role++)
		vector_for_each(pattern, &choice->patterns[role])
			name_list_add(&copy.patterns[role], *pattern);
	return copy;
}

void function_choice_free(struct function_choice *choice)
{
	for (int role = 0; role < FUNCTION_ROLE_COUNT; role++)
		name_list_free(&choice->patterns[role]);
}

static int compare_functions(const void *left, const void *right)
{
	const struct traceable_function *a = left, *b = right;
	int order = strcmp(a->name, b->name);

	return order ? order : strcmp(a->module ? a->module : "", b->module ? b->module : "");
}

struct function_catalog *function_catalog_parse(char *text)
{
	static const char placeholder[] = "__ftrace_invalid_address__";
	struct function_catalog *catalog = xnew(struct function_catalog);
	size_t kept = 0;

	catalog->text = text;
	for (char *line; (line = strsep(&text, "\n"));) {
		struct traceable_function function = { strsep(&line, " ") };

		if (line && *line++ == '[')
			function.module = strsep(&line, "]");
		if (function.name[0] && function.name[0] != '#' &&
		    !starts_with(function.name, placeholder))
			vector_push(catalog, function);
	}
	vector_sort(catalog, compare_functions);
	vector_for_each(function, catalog)
		if (!kept || compare_functions(function, &catalog->items[kept - 1]))
			catalog->items[kept++] = *function;
	catalog->count = kept;
	return catalog;
}

struct function_catalog *function_catalog_load(struct error *err)
{
	struct tracing *tracing = tracing_open(err);
	struct function_catalog *catalog = NULL;
	struct buffer text = { 0 };

	if (tracing && !tracing_require(tracing, TRACING_FUNCTIONS, err)) {
		if (tracing_read(tracing, &text, "available_filter_functions"))
			tracing_explain(err, errno, "list the kernel's functions");
		else
			catalog = function_catalog_parse(buffer_take(&text));
	}
	buffer_free(&text);
	tracing_close(tracing);
	return catalog;
}

void function_catalog_free(struct function_catalog *catalog)
{
	if (!catalog)
		return;
	vector_free(catalog);
	free(catalog->text);
	free(catalog);
}

bool function_matches(const struct traceable_function *function, const char *pattern)
{
	size_t literal = strcspn(pattern, "*?[:");
	char glob[MAX_PATTERN + 1] = "*";

	if (strncmp(pattern, function->name, literal))
		return false;

	const char *separator = strstr(pattern, MODULE_SEPARATOR);

	if (!separator)
		return !fnmatch(pattern, function->name, 0);
	if (!function->module || separator - pattern > MAX_PATTERN)
		return false;
	if (separator > pattern)
		*(char *)mempcpy(glob, pattern, separator - pattern) = '\0';
	return !fnmatch(glob, function->name, 0) &&
	       !fnmatch(separator + strlen(MODULE_SEPARATOR), function->module, 0);
}

static bool matches_a_pattern(const struct traceable_function *function,
			      const struct name_list *patterns)
{
	vector_for_each(pattern, patterns)
		if (function_matches(function, *pattern))
			return true;
	return false;
}

bool function_is_chosen(const struct traceable_function *function,
			const struct function_choice *choice, enum function_role role)
{
	return matches_a_pattern(function, &choice->patterns[role]) &&
	       !matches_a_pattern(function, &choice->patterns[FUNCTIONS_SKIPPED]);
}

size_t function_catalog_count(const struct function_catalog *catalog, const char *pattern)
{
	size_t count = 0;

	vector_for_each(function, catalog)
		count += function_matches(function, pattern);
	return count;
}

size_t function_catalog_count_chosen(const struct function_catalog *catalog,
				     const struct function_choice *choice, enum function_role role)
{
	size_t count = 0;

	vector_for_each(function, catalog)
		count += function_is_chosen(function, choice, role);
	return count;
}

/* The kernel reads a space as a separator, a colon as a command and a number as an index. */
static bool is_well_formed(const char *pattern)
{
	static const char allowed[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
				      "0123456789_.$*?[]!-";
	const char *rest = pattern + strspn(pattern, allowed);

	if (starts_with(rest, MODULE_SEPARATOR)) {
		rest += strlen(MODULE_SEPARATOR);
		rest += strspn(rest, allowed);
	}
	return !*rest && !strchr("!0123456789", pattern[0]) && strlen(pattern) <= MAX_PATTERN;
}

static bool is_among(const char *name, const char *const *names, size_t count)
{
	while (count--)
		if (!strcmp(name, names[count]))
			return true;
	return false;
}

/* Suggests likely typos first, then names that contain the letters in order. */
static size_t find_near(const struct function_catalog *catalog, const char *letters,
			const char *near[NEAR_MATCHES])
{
	struct suggestion slip = { .typed = letters };
	size_t count = 0;

	vector_for_each(function, catalog)
		suggestion_offer(&slip, function->name);
	if (slip.best)
		near[count++] = slip.best;
	for (; count < NEAR_MATCHES; count++) {
		int32_t best = FUZZY_NO_MATCH;

		vector_for_each(function, catalog) {
			int32_t score = fuzzy_score(letters, function->name);

			if (score > best && !is_among(function->name, near, count)) {
				best = score;
				near[count] = function->name;
			}
		}
		if (best == FUZZY_NO_MATCH)
			break;
	}
	return count;
}

int function_catalog_check(const struct function_catalog *catalog, const char *pattern,
			   struct error *err)
{
	if (!is_well_formed(pattern))
		return error_usage(
			err,
			"'%.300s' is not a function or a glob. Give one such as vfs_read, "
			"'tcp_*' or '*:mod:ext4', of at most %d bytes.",
			pattern, MAX_PATTERN);
	if (function_catalog_count(catalog, pattern))
		return 0;

	struct buffer text = { 0 };
	const char *near[NEAR_MATCHES];

	for (const char *at = pattern; *at && *at != ':'; at++)
		if (!strchr("*?[]", *at))
			buffer_add_char(&text, *at);

	size_t count = text.length ? find_near(catalog, buffer_text(&text), near) : 0;

	buffer_clear(&text);
	for (size_t i = 0; i < count; i++)
		buffer_printf(&text, "%s%s", i ? ", " : "Near matches: ", near[i]);
	error_usage(err, "no traceable kernel function matches '%s'. %s.", pattern,
		    count ? text.data :
			    "It may be inlined; ttop ftrace -F GLOB lists what there is");
	buffer_free(&text);
	return -1;
}
