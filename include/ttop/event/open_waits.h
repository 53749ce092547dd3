/*
 * A wait that goes on has only interim events, which exports skip. A save therefore closes it, as
 * the end of a trace would; else the thread that hangs would be missing from the file.
 */
#pragma once

#include <ttop/base/map.h>
#include <ttop/event/store.h>

/* A zeroed one is empty. */
struct open_waits {
	struct map closings; /* by the address of the interim event */
};

/* Whether to keep @closing, which stands for the event with this @number in the history. */
typedef bool open_wait_test(void *context, const struct event *closing, uint64_t number);

/* Adds those that are open just before event number @end. @accepts may be NULL. */
void open_waits_collect(struct open_waits *waits, const struct history *history, uint64_t end,
			open_wait_test *accepts, void *context);
/* The event to write after @event, or NULL. */
const struct event *open_waits_closing(const struct open_waits *waits, const struct event *event);
void open_waits_free(struct open_waits *waits);
