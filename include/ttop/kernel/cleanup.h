/*
 * Whatever ttop makes in tracefs is registered here, and removed in reverse order: on request,
 * when the handle is closed, on a crash, or by the next run after SIGKILL.
 */
#pragma once

#include <ttop/kernel/tracefs.h>

struct cleanup;

/*
 * "ttop_PID_RANDOM", at most 21 bytes. An instance, a group of events or a synthetic event that has
 * this name, alone or followed by "_" and more, belongs to this handle. NULL sets @err.
 */
const char *cleanup_identity(struct tracing *tracing, struct error *err);

enum cleanup_owner {
	OWNER_FOREIGN,
	OWNER_SELF,
	OWNER_LIVE_TTOP, /* another handle, of this run or another */
	OWNER_DEAD_TTOP,
};

enum cleanup_owner cleanup_owner_of(struct tracing *tracing, const char *name);
/* Whether @name bears this process's id. Another PID namespace can mislead it. */
bool cleanup_names_this_process(const char *name);

/* Removes what dead runs left, and nothing else. Returns how many things that was. */
size_t cleanup_leftovers(struct tracing *tracing);

enum cleanup_action {
	CLEANUP_APPEND, /* "-:group/event" to dynamic_events, "!hist:..." to a trigger file */
	CLEANUP_SET,	/* "0" to an enable file */
	CLEANUP_REMOVE_DIRECTORY, /* an instance; the text is "" */
};

/* Registers the step that undoes something. It copies the strings. */
struct cleanup *cleanup_add(struct tracing *tracing, enum cleanup_action action, const char *path,
			    const char *text);
/* Runs the step now, and frees it. If it fails, it stays registered. NULL is fine. */
int cleanup_run(struct tracing *tracing, struct cleanup *step, struct error *err);
/* Frees the step without running it. NULL is fine. */
void cleanup_forget(struct tracing *tracing, struct cleanup *step);
