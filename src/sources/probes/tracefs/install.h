/* Making and removing events in tracefs. */
#pragma once

#include <ttop/kernel/cleanup.h>
#include <ttop/sources/probes.h>

#include "src/sources/probes/define/listing.h"
#include "src/sources/probes/plan/plan.h"

/* The instance that holds the triggers of a kept synthetic event, before the event's name. */
#define KEPT_INSTANCE "instances/synthetic-"

/* The steps that undo some changes, in the order of those. */
struct undo {
	VECTOR_FIELDS(struct cleanup *);
};

/* Takes the steps from @mark on, latest first, and stops at one that fails. */
int undo_run(struct tracing *tracing, struct undo *undo, size_t mark, struct error *err);
/* Makes the changes outlive ttop. */
void undo_forget(struct tracing *tracing, struct undo *undo);

int kind_require(struct tracing *tracing, enum probe_kind kind, struct error *err);
/* Each of these makes all that it should or nothing. */
int install_events(struct tracing *tracing, const struct probe_plan *plan, struct undo *undo,
		   struct probe_failure *failure);
/* @instance is a path such as "instances/name". */
int install_triggers(struct tracing *tracing, const struct probe_plan *plan, const char *instance,
		     struct undo *undo, struct probe_failure *failure);
/* The events, and an instance of their own for the triggers. */
int install_to_keep(struct tracing *tracing, const struct probe_plan *plan, struct undo *undo,
		    struct probe_failure *failure);
/* Appends @line to a file, and explains a refusal. */
int install_line(struct tracing *tracing, const char *path, const char *line,
		 struct probe_failure *failure);
