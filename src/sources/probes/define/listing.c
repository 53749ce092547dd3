#include <errno.h>
#include <fnmatch.h>
#include <ttop/base/fuzzy.h>
#include <ttop/base/hash.h>
#include <ttop/base/map.h>
#include <ttop/kernel/cleanup.h>

#include "listing.h"

#define DYNAMIC_EVENTS "dynamic_events"
#define SYNTHETIC_EVENTS "synthetic_events"
#define SYNTHETIC_PREFIX "s:synthetic/"

/*
 * A profile has a line for each site, in the order of the definitions, but names no group. It is
 * read at another moment, so a line that does not fit is left for a later event.
 */
static void take_counts(struct listed_event *event, const char **profile, bool has_path)
{
	const char *end = *profile + strcspn(*profile, "\n"), *at = end;
	size_t length = strlen(event->name);
	uint64_t numbers[2] = { 0 };

	for (int i = has_path ? 0 : 1; i >= 0; i--) {
		while (at > *profile && at[-1] != ' ')
			at--;
		numbers[i] = at < end ? strtoull(at, NULL, 10) : 0;
		while (at > *profile && at[-1] == ' ')
			at--;
	}
	if ((size_t)(at - *profile) <= length || strncmp(at - length, event->name, length) != 0 ||
	    at[-1 - (ptrdiff_t)length] != ' ')
		return;
	event->counted = true;
	event->hits += numbers[0];
	event->misses += numbers[1];
	*profile = end + (*end == '\n');
}

static struct listed_event *add_line(struct listing *listing, char *line)
{
	char *colon = strchr(line, ':'), *slash = strchr(line, '/'), *body, *prefix;
	uint64_t key;
	size_t number;

	for (char *tab = line; (tab = strchr(tab, '\t'));)
		*tab = ' ';
	body = line + strcspn(line, " ");
	if (!colon || !slash || colon > slash || slash > body)
		return NULL;
	key = hash_add(hash_bytes(colon + 1, (size_t)(slash - colon - 1)),
		       hash_bytes(slash + 1, (size_t)(body - slash - 1)));
	number = (uintptr_t)map_get(&listing->numbers, key);
	if (!number) {
		prefix = xstrndup(line, (size_t)(colon - line));
		vector_push(listing,
			    (struct listed_event){
				    .kind = probe_kind_of_line(prefix, body + !!*body),
				    .group = xstrndup(colon + 1, (size_t)(slash - colon - 1)),
				    .name = xstrndup(slash + 1, (size_t)(body - slash - 1)),
			    });
		free(prefix);
		number = listing->count;
		map_put(&listing->numbers, key,
			(void *)number); /* NOLINT(performance-no-int-to-ptr) */
	}
	name_list_add(&listing->items[number - 1].lines, line);
	return &listing->items[number - 1];
}

void listing_parse(struct listing *out, const char *events, const char *kernel_profile,
		   const char *user_profile)
{
	char *copy = xstrdup(events), *rest = copy;

	for (char *line; (line = strsep(&rest, "\n"));) {
		struct listed_event *event = add_line(out, line);

		if (event && probe_kind_is_user(event->kind))
			take_counts(event, &user_profile, true);
		else if (event && event->kind <= PROBE_KRETPROBE)
			take_counts(event, &kernel_profile, false);
	}
	free(copy);
}

static void read_optional(struct tracing *tracing, struct buffer *out, const char *path)
{
	if (tracing_read(tracing, out, "%s", path))
		buffer_clear(out);
	buffer_text(out);
}

/* What dynamic_events would hold, from the older file of each kind. */
static void read_older_files(struct tracing *tracing, struct buffer *out)
{
	struct buffer part = { 0 };
	char *rest;

	read_optional(tracing, out, "kprobe_events");
	read_optional(tracing, &part, "uprobe_events");
	buffer_add_text(out, part.data);
	read_optional(tracing, &part, SYNTHETIC_EVENTS);
	rest = part.data;
	for (char *line; (line = strsep(&rest, "\n"));)
		if (*line)
			buffer_printf(out, SYNTHETIC_PREFIX "%s\n", line);
	buffer_free(&part);
}

int listing_read(struct tracing *tracing, struct listing *out, struct error *err)
{
	struct buffer events = { 0 }, kernel = { 0 }, user = { 0 };
	int result = 0;

	if (tracing_read(tracing, &events, DYNAMIC_EVENTS)) {
		if (errno == ENOENT)
			read_older_files(tracing, &events);
		else
			result = tracing_explain(err, errno, "list the dynamic events");
	}
	if (!result) {
		read_optional(tracing, &kernel, "kprobe_profile");
		read_optional(tracing, &user, "uprobe_profile");
		listing_parse(out, buffer_text(&events), kernel.data, user.data);
	}
	buffer_free(&events);
	buffer_free(&kernel);
	buffer_free(&user);
	return result;
}

void listing_free(struct listing *listing)
{
	vector_for_each(event, listing) {
		free(event->group);
		free(event->name);
		name_list_free(&event->lines);
	}
	map_free(&listing->numbers, NULL);
	vector_free(listing);
}

const struct listed_event *listing_find(const struct listing *listing, const char *group,
					const char *name)
{
	uint64_t key = hash_add(hash_text(group), hash_text(name));
	size_t number = (uintptr_t)map_get(&listing->numbers, key);

	return number ? &listing->items[number - 1] : NULL;
}

bool listed_event_matches(const struct listed_event *event, const char *pattern)
{
	size_t length = strcspn(pattern, "/:");
	char *group;
	bool matches;

	if (!pattern[length])
		return !fnmatch(pattern, event->name, 0);
	group = xstrndup(pattern, length);
	pattern += length + 1;
	matches = !fnmatch(group, event->group, 0) &&
		  (!*pattern || !fnmatch(pattern, event->name, 0));
	free(group);
	return matches;
}

bool event_is_ttops(struct tracing *tracing, const char *group, const char *name)
{
	return cleanup_owner_of(tracing, strcmp(group, "synthetic") ? group : name) !=
	       OWNER_FOREIGN;
}

static void inspect_site(const struct listed_event *event, const char *line, struct name_list *out)
{
	const char *body = line + strcspn(line, " "), *arguments;

	body += strspn(body, " ");
	arguments = event->kind == PROBE_SYNTHETIC ? body : body + strcspn(body, " ");
	if (arguments > body)
		vector_push(out, xasprintf("address    %.*s", (int)(arguments - body), body));
	if (*arguments)
		vector_push(out, xasprintf("arguments  %s", arguments + (*arguments == ' ')));
}

void event_inspect(struct tracing *tracing, const char *group, const char *name,
		   struct name_list *lines)
{
	struct buffer format = { 0 };
	struct listing listing = { 0 };
	const struct listed_event *event;
	struct error ignored;
	char *rest = NULL;

	listing_read(tracing, &listing, &ignored);
	event = listing_find(&listing, group, name);
	vector_push(lines, xasprintf("group      %s", group));
	vector_push(lines, xasprintf("name       %s", name));
	vector_push(lines, xasprintf("kind       %s",
				     probe_kind_name(event ? event->kind : PROBE_TRACEPOINT)));
	if (event) {
		const char *first = event->lines.items[0];

		vector_push(lines, xasprintf("prefix     %.*s", (int)strcspn(first, ":"), first));
		vector_for_each(line, &event->lines)
			inspect_site(event, *line, lines);
	}
	if (!tracing_read(tracing, &format, "events/%s/%s/format", group, name))
		rest = strstr(buffer_text(&format), "format:");
	for (char *line; (line = strsep(&rest, "\n"));) {
		for (char *tab = line; (tab = strchr(tab, '\t'));)
			*tab = ' ';
		if (*line)
			name_list_add(lines, line);
	}
	buffer_free(&format);
	listing_free(&listing);
}

const char *events_file(struct tracing *tracing, enum probe_kind kind)
{
	if (tracing_has(tracing, DYNAMIC_EVENTS))
		return DYNAMIC_EVENTS;
	if (kind == PROBE_SYNTHETIC)
		return SYNTHETIC_EVENTS;
	return probe_kind_is_user(kind) ? "uprobe_events" : "kprobe_events";
}

char *events_file_line(const char *file, const char *line)
{
	if (strcmp(file, SYNTHETIC_EVENTS) != 0)
		return xstrdup(line);
	return xasprintf("%s%s", line[0] == '-' ? "!" : "", line + strlen(SYNTHETIC_PREFIX));
}

static bool has_event(struct tracing *tracing, const char *group, const char *name)
{
	char *path = xasprintf("events/%s/%s/id", group, name);
	bool found = !strpbrk(group, "/.") && !strpbrk(name, "/.") && tracing_has(tracing, path);

	free(path);
	return found;
}

static void refuse_event(struct tracing *tracing, const char *group, const char *name,
			 struct error *err)
{
	char *typed = xasprintf("%s%s%s", group ?: "", group ? ":" : "", name);
	struct suggestion suggestion = { .typed = typed };
	struct probe_choices all = { 0 };

	events_list(tracing, &all);
	vector_for_each(event, &all)
		suggestion_offer(&suggestion, group ? event->text : strchr(event->text, ':') + 1);
	if (suggestion.best)
		error_usage(err, "there is no event %s. Did you mean %s?", typed, suggestion.best);
	else
		error_usage(err, "there is no event %s", typed);
	probe_choices_free(&all);
	free(typed);
}

char *events_find(struct tracing *tracing, const char *group, const char *name, struct error *err)
{
	struct name_list groups = { 0 };
	char *found = NULL;

	if (!tracing) {
		error_set(err, "cannot look for the event %s. Run ttop with sudo.", name);
		return NULL;
	}
	if (tracing_require(tracing, TRACING_EVENTS, err))
		return NULL;
	if (group)
		name_list_add(&groups, group);
	else
		tracing_list(tracing, "events", &groups);
	vector_for_each(candidate, &groups)
		if (!found && has_event(tracing, *candidate, name))
			found = xasprintf("%s/%s", *candidate, name);
	name_list_free(&groups);
	if (!found)
		refuse_event(tracing, group, name, err);
	return found;
}

void events_list(struct tracing *tracing, struct probe_choices *out)
{
	struct buffer text = { 0 };
	char *rest;

	read_optional(tracing, &text, "available_events");
	rest = text.data;
	for (char *line; (line = strsep(&rest, "\n"));)
		if (strchr(line, ':'))
			probe_choices_add(out, line, NULL);
	buffer_free(&text);
}
