/*
 * The kernel detaches all perf events from a task that executes a set-user-ID, set-group-ID,
 * file-capability or execute-only program. Whoever opens events on tasks registers here, to have a
 * gap marked and to open them again. All of this is for the control thread.
 */
#pragma once

#include <ttop/engine/source.h>

/* Embed it in the owner of the events. */
struct task_events {
	struct source *source; /* gets the gaps; may be NULL */
	/* Opens the events on @tids. A thread that has gone is no failure. */
	int (*reopen)(struct task_events *events, const struct id_list *tids, struct error *err);
	/* Closes what the last reopen() opened, and so the copies that children inherited. */
	void (*take_back)(struct task_events *events);
};

void task_events_register(struct engine *engine, struct task_events *events);
/* Does nothing if @events is not registered. */
void task_events_unregister(struct engine *engine, struct task_events *events);
