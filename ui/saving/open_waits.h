/*
 * A wait that goes on has only interim events, which exports skip. A save therefore closes it, as
 * the end of a trace would; else the thread that hangs would be missing from the file.
 */
#pragma once

#include <ttop/base/map.h>

#include "ui/view.h"

/* A zeroed one is empty. */
struct open_waits {
	struct map closings; /* by the address of the interim event */
};

/* Adds those of @history. With a @view, only those that it would show. */
void open_waits_collect(struct open_waits *waits, const struct history *history, struct view *view);
/* The event to write after @event, or NULL. */
const struct event *open_waits_closing(const struct open_waits *waits, const struct event *event);
void open_waits_free(struct open_waits *waits);
