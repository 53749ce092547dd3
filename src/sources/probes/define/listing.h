/* The dynamic events of this machine, whoever made them. */
#pragma once

#include <ttop/base/map.h>
#include <ttop/kernel/tracefs.h>
#include <ttop/sources/probe_choices.h>
#include <ttop/sources/probe_definition.h>

struct listed_event {
	enum probe_kind kind;
	char *group, *name;
	struct name_list lines; /* one for each site */
	bool counted;		/* the kernel counts hits only of kprobes and uprobes */
	uint64_t hits, misses;
};

struct listing {
	VECTOR_FIELDS(struct listed_event);
	struct map numbers; /* from 1, by the hash of group and name */
};

int listing_read(struct tracing *tracing, struct listing *out, struct error *err);
/* From the text of dynamic_events, kprobe_profile and uprobe_profile. */
void listing_parse(struct listing *out, const char *events, const char *kernel_profile,
		   const char *user_profile);
void listing_free(struct listing *listing);
const struct listed_event *listing_find(const struct listing *listing, const char *group,
					const char *name);
/* @pattern is GLOB for a name, or GLOB/GLOB or GLOB:GLOB for a group and a name. */
bool listed_event_matches(const struct listed_event *event, const char *pattern);
/* Whether it carries the identity of a ttop run. */
bool event_is_ttops(struct tracing *tracing, const char *group, const char *name);
/* Adds lines that give its group, name, prefix, address, arguments and format. */
void event_inspect(struct tracing *tracing, const char *group, const char *name,
		   struct name_list *lines);

/* The file that defines events of @kind, and @line as that file wants it; the caller frees that. */
const char *events_file(struct tracing *tracing, enum probe_kind kind);
char *events_file_line(const char *file, const char *line);

/* Any events, tracepoints included. */

/* "group/name", which the caller frees. @group may be NULL. NULL sets @err. */
char *events_find(struct tracing *tracing, const char *group, const char *name, struct error *err);
/* Adds "group:name" for each. */
void events_list(struct tracing *tracing, struct probe_choices *out);
