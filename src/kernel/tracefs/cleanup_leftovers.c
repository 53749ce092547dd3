/* Removing what runs that were killed have left in tracefs. */
#include "tracefs_private.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <unistd.h>

/* Each pass removes the triggers whose variables no other trigger uses any more. */
#define TRIGGER_PASSES 4

static bool is_dead(struct tracing *tracing, const char *name)
{
	return cleanup_owner_of(tracing, name) == OWNER_DEAD_TTOP;
}

/* @head is the first word of a definition: "p:GROUP/NAME", or a bare name in synthetic_events. */
static bool remove_event_if_dead(struct tracing *tracing, const char *file, char *head)
{
	char *colon = strchr(head, ':'), *name = colon ? colon + 1 : head, line[256];

	snprintf(line, sizeof(line), "%s%s\n", colon ? "-:" : "!", name);

	const char *group = strsep(&name, "/");

	return (is_dead(tracing, group) || (name && is_dead(tracing, name))) &&
	       !tracing_write(tracing, file, O_APPEND, line);
}

/* Latest first, since an eprobe keeps the event below it busy. */
static size_t remove_events_in(struct tracing *tracing, const char *file)
{
	struct buffer text = { 0 };
	size_t removed = 0;

	tracing_read(tracing, &text, "%s", file);
	for (char *line = NULL; line != text.data;) {
		char *line_break = strrchr(text.data, '\n');

		line = line_break ? line_break + 1 : text.data;
		if (line_break)
			*line_break = '\0';
		line[strcspn(line, " \t")] = '\0';
		removed += remove_event_if_dead(tracing, file, line);
	}
	buffer_free(&text);
	return removed;
}

static size_t remove_events(struct tracing *tracing)
{
	if (tracing_has(tracing, "dynamic_events"))
		return remove_events_in(tracing, "dynamic_events");
	return remove_events_in(tracing, "synthetic_events") +
	       remove_events_in(tracing, "kprobe_events") +
	       remove_events_in(tracing, "uprobe_events");
}

static void list_trigger_files(struct tracing *tracing, const char *instance,
			       struct name_list *files)
{
	struct name_list systems = { 0 };
	struct buffer text = { 0 };
	char path[PATH_MAX];

	snprintf(path, sizeof(path), "%s/events", instance);
	tracing_list(tracing, path, &systems);
	vector_for_each(system, &systems) {
		struct name_list events = { 0 };

		snprintf(path, sizeof(path), "%s/events/%s", instance, *system);
		tracing_list(tracing, path, &events);
		vector_for_each(event, &events) {
			snprintf(path, sizeof(path), "%s/events/%s/%s/trigger", instance, *system,
				 *event);
			if (!tracing_read(tracing, &text, "%s", path) && text.data[0] != '#')
				name_list_add(files, path);
		}
		name_list_free(&events);
	}
	name_list_free(&systems);
	buffer_free(&text);
}

static bool remove_instance(struct tracing *tracing, const char *instance)
{
	bool removed = !unlinkat(tracing->root, instance, AT_REMOVEDIR);
	struct name_list triggers = { 0 };

	/* Hist triggers with variables keep their instance busy. Truncation removes them. */
	if (!removed && errno == EBUSY)
		list_trigger_files(tracing, instance, &triggers);
	for (int pass = 0; triggers.count && !removed && pass < TRIGGER_PASSES; pass++) {
		vector_for_each(file, &triggers)
			tracing_write(tracing, *file, O_TRUNC, "");
		removed = !unlinkat(tracing->root, instance, AT_REMOVEDIR);
	}
	name_list_free(&triggers);
	return removed;
}

size_t cleanup_leftovers(struct tracing *tracing)
{
	struct name_list names = { 0 }, dead = { 0 };
	char path[PATH_MAX];

	tracing_list(tracing, "instances", &names);
	vector_for_each(name, &names) {
		if (!is_dead(tracing, *name))
			continue;
		vector_push(&dead, xasprintf("instances/%s", *name));
		snprintf(path, sizeof(path), "instances/%s/", *name);
		if (top_is_journal(*name))
			top_restore(tracing, path);
		snprintf(path, sizeof(path), "instances/%s/set_event", *name);
		tracing_write(tracing, path, O_TRUNC, "");
	}

	/* Eprobes go before the triggers, and the events that triggers use go after them. */
	size_t removed = remove_events(tracing);

	vector_for_each(instance, &dead)
		removed += remove_instance(tracing, *instance);
	if (dead.count)
		removed += remove_events(tracing);
	name_list_free(&names);
	name_list_free(&dead);
	return removed;
}
