#include <fnmatch.h>
#include <ttop/base/fuzzy.h>
#include <ttop/base/hash.h>
#include <ttop/debuginfo/markers.h>
#include <ttop/kernel/kallsyms.h>

#include "expansion.h"
#include "src/sources/probes/define/listing.h"
#include "src/sources/probes/sites/overloads.h"
#include "src/sources/probes/sites/resolver.h"
#include "src/sources/probes/sites/symbol_match.h"

struct matches {
	const char *glob;
	struct name_list names;
	struct map seen;  /* by the hash of the name */
	bool has_literal; /* something has the glob itself as its name */
	char *nearest;
	size_t distance;
};

static bool is_glob(const char *text)
{
	return text && strpbrk(text, "*?[");
}

/* A name is near if it begins almost as the glob does. */
static void consider_as_nearest(struct matches *matches, const char *name)
{
	size_t length = strcspn(matches->glob, "*?[");
	char *stem, *start;

	if (length < 3 || matches->names.count || strlen(name) < length)
		return;
	stem = xstrndup(matches->glob, length);
	start = xstrndup(name, length);

	struct suggestion suggestion = { stem };

	suggestion_offer(&suggestion, start);
	if (suggestion.best && (!matches->nearest || suggestion.distance < matches->distance)) {
		free(matches->nearest);
		matches->nearest = xasprintf("%s%s", start, matches->glob + length);
		matches->distance = suggestion.distance;
		if (fnmatch(matches->nearest, name, 0)) {
			free(matches->nearest);
			matches->nearest = xstrdup(name);
		}
	}
	free(stem);
	free(start);
}

static bool offer(struct matches *matches, const char *name)
{
	matches->has_literal |= !strcmp(name, matches->glob);
	if (fnmatch(matches->glob, name, FNM_NOESCAPE)) {
		consider_as_nearest(matches, name);
		return false;
	}
	if (!map_put(&matches->seen, hash_text(name), matches))
		name_list_add(&matches->names, name);
	return true;
}

/* A clone is probed along with its function. */
static bool offer_function(struct matches *matches, const char *symbol)
{
	char *base, *plain;
	bool matched;

	if (!symbol_is_entry(symbol) || strstr(symbol, ".part."))
		return false;
	base = xstrndup(symbol, symbol_base_length(symbol));
	plain = base[0] == '_' ? demangle(base) : NULL;
	matched = offer(matches, plain ?: base);
	free(plain);
	free(base);
	return matched;
}

/* Of the names for one address, only the first that matches counts, or a call would hit twice. */
static void match_functions(struct matches *matches, struct resolver *resolver,
			    const struct probed_file *image)
{
	size_t count = 0;
	const struct elf_symbol *symbols = image ? elf_file_symbols(image->file, &count) : NULL;
	uint64_t taken = UINT64_MAX;

	for (size_t i = 0; i < count; i++)
		if (symbols[i].function && symbols[i].address != taken &&
		    offer_function(matches, symbols[i].name))
			taken = symbols[i].address;
	if (image)
		return;
	vector_for_each(symbol, resolver_kallsyms(resolver))
		if (kernel_symbol_is_function(symbol) && (symbol->address != taken || !taken) &&
		    offer_function(matches, symbol->name))
			taken = symbol->address;
}

static void match_markers(struct matches *matches, const struct probed_file *image)
{
	struct markers markers = { 0 };

	markers_read(image->file, &markers);
	vector_for_each(marker, &markers) {
		char *name = xasprintf("%s:%s", marker->provider, marker->name);

		offer(matches, name);
		free(name);
	}
	vector_free(&markers);
}

static void match_events(struct matches *matches, struct tracing *tracing)
{
	struct probe_choices events = { 0 };

	events_list(tracing, &events);
	vector_for_each(event, &events)
		if (!strstr(event->text, "ttop_"))
			offer(matches, event->text);
	probe_choices_free(&events);
}

static void add_text(struct expansion *out, const struct probe_definition *definition)
{
	struct buffer text = { 0 };

	probe_definition_format(&text, definition);
	vector_push(&out->texts, buffer_take(&text));
}

static int add_matches(struct expansion *out, const struct probe_definition *definition,
		       struct matches *matches, struct error *err)
{
	bool of_events = definition->syntax == PROBE_SYNTAX_EVENT;
	const char *noun = of_events ? "event" : definition->marker ? "marker" : "function";
	size_t limit = of_events ? GLOB_MAX_EVENTS : GLOB_MAX_FUNCTIONS;

	if (!matches->names.count && matches->nearest)
		return error_usage(err, "no %s matches '%s'. Did you mean %s?", noun, matches->glob,
				   matches->nearest);
	if (!matches->names.count)
		return error_usage(err, "no %s matches '%s'. -F GLOB lists them.", noun,
				   matches->glob);
	if (matches->names.count > limit)
		return error_usage(
			err,
			"'%s' matches %zu %ss, and a glob can have %zu. Narrow it; -F lists "
			"what it matches.",
			matches->glob, matches->names.count, noun, limit);
	if (!of_events && definition->name && matches->names.count > 1)
		return error_usage(err, "'%s' matches %zu %ss, which cannot all have the name %s",
				   matches->glob, matches->names.count, noun, definition->name);
	out->glob = xstrdup(matches->glob);
	vector_sort(&matches->names, compare_names);
	vector_for_each(name, &matches->names) {
		struct probe_definition one = *definition;

		if (of_events) {
			one.name = *name;
			one.group = strsep(&one.name, ":");
		} else {
			*(one.marker ? &one.marker : &one.function) = *name;
		}
		add_text(out, &one);
	}
	return 0;
}

/* Returns 1 if the definition turns out to have no glob. */
static int expand_glob(struct expansion *out, const struct planner *planner,
		       const struct probe_definition *definition, struct error *err)
{
	struct matches matches = { 0 };
	struct probed_file *image = NULL;
	char *glob;
	int result;

	if (definition->binary &&
	    !(image = resolver_binary(planner->resolver, definition->binary, err)))
		return -1;
	if (definition->syntax == PROBE_SYNTAX_EVENT && !planner->tracing)
		return error_set(err, "cannot look for events. Run ttop with sudo.");
	if (definition->syntax == PROBE_SYNTAX_EVENT) {
		matches.glob = glob = xasprintf("%s:%s", definition->group, definition->name);
		match_events(&matches, planner->tracing);
	} else if (definition->marker && image) {
		matches.glob = glob = xasprintf(
			"%s%s", strchr(definition->marker, ':') ? "" : "*:", definition->marker);
		match_markers(&matches, image);
	} else {
		matches.glob = glob = xstrdup(definition->function);
		match_functions(&matches, planner->resolver, image);
	}
	result = matches.has_literal ? 1 : add_matches(out, definition, &matches, err);
	name_list_free(&matches.names);
	map_free(&matches.seen, NULL);
	free(matches.nearest);
	free(glob);
	return result;
}

static bool has_group(struct tracing *tracing, const char *group)
{
	char *path = xasprintf("events/%s", group);
	bool found = tracing && !strchr(group, '/') && tracing_has(tracing, path);

	free(path);
	return found;
}

/* "main.*" is a Go package's functions, and elsewhere a function with its parts. */
static void settle_in_go(struct resolver *resolver, struct probe_definition *definition)
{
	struct error ignored;
	const struct probed_file *image = resolver_binary(resolver, definition->binary, &ignored);

	if (!image || !elf_file_is_go(image->file))
		return;

	char *glob = xasprintf("%s.*", definition->function);

	free(definition->function);
	definition->function = glob;
	definition->with_parts = false;
}

static bool names_only_a_variable(struct resolver *resolver,
				  const struct probe_definition *definition)
{
	struct error ignored;
	const struct probed_file *image =
		definition->binary ? resolver_binary(resolver, definition->binary, &ignored) : NULL;
	size_t count = 0;
	const struct elf_symbol *symbols = image ? elf_file_symbols(image->file, &count) : NULL;
	bool found = false;

	for (size_t i = 0; i < count; i++) {
		if (!symbol_match(symbols[i].name, definition->function))
			continue;
		if (symbols[i].function)
			return false;
		found = true;
	}
	for (const struct kernel_symbol *symbol = NULL;
	     !definition->binary &&
	     (symbol = kallsyms_find(resolver_kallsyms(resolver), definition->function, symbol));) {
		if (kernel_symbol_is_function(symbol))
			return false;
		found = true;
	}
	return found;
}

static int settle(const struct planner *planner, struct probe_definition *definition,
		  struct error *err)
{
	struct error ignored;

	if (definition->syntax == PROBE_SYNTAX_EVENT && !is_glob(definition->group) &&
	    !has_group(planner->tracing, definition->group) &&
	    resolver_binary(planner->resolver, definition->group, &ignored))
		probe_definition_take_as_function(definition);
	if (!definition->function)
		return 0;
	if (definition->binary && has_group(planner->tracing, definition->binary) &&
	    !resolver_binary(planner->resolver, definition->binary, &ignored))
		return error_usage(err,
				   "%s:%s is an event, whose hits have all its fields. Only 'if "
				   "FILTER' can follow it.",
				   definition->binary, definition->function);
	if (definition->binary && definition->with_parts)
		settle_in_go(planner->resolver, definition);
	if (definition->moment == PROBE_AT_PLACE && !definition->arguments.count &&
	    !definition->file && !definition->has_line && !definition->offset &&
	    !is_glob(definition->function) &&
	    names_only_a_variable(planner->resolver, definition)) {
		definition->syntax = PROBE_SYNTAX_WATCH;
		definition->body = definition->function;
		definition->function = NULL;
	}
	return 0;
}

static bool has_glob(const struct probe_definition *definition)
{
	const char *function = definition->function;

	if (definition->syntax == PROBE_SYNTAX_EVENT)
		return is_glob(definition->group) || is_glob(definition->name);
	return is_glob(definition->marker) ||
	       (is_glob(function) && !function[overload_name_length(function)]);
}

int expansion_make(struct expansion *out, const struct planner *planner, const char *text,
		   struct error *err)
{
	struct probe_definition definition;
	int result;

	*out = (struct expansion){ 0 };
	result = probe_definition_parse(&definition, text, NULL, err) ?:
			 settle(planner, &definition, err);
	if (!result)
		result = has_glob(&definition) ? expand_glob(out, planner, &definition, err) : 1;
	if (result > 0)
		add_text(out, &definition);
	probe_definition_free(&definition);
	return result < 0 ? -1 : 0;
}

bool expansion_leave_out(struct expansion *expansion, const struct error *err)
{
	if (!expansion->left_out++)
		expansion->first_failure = *err;
	return expansion->glob;
}

int expansion_conclude(const struct expansion *expansion, struct name_list *notes,
		       struct error *err)
{
	if (expansion->left_out == expansion->texts.count) {
		*err = expansion->first_failure;
		return -1;
	}
	if (expansion->left_out)
		vector_push(notes,
			    xasprintf("%s: %zu of the %zu matches are left out. The first: %s",
				      expansion->glob, expansion->left_out, expansion->texts.count,
				      expansion->first_failure.text));
	return 0;
}

void expansion_free(struct expansion *expansion)
{
	name_list_free(&expansion->texts);
	free(expansion->glob);
}
