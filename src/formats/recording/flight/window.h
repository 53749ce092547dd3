/* The events of a stretch of time, taken from the store and made into a recording. */
#pragma once

#include <ttop/event/filter.h>
#include <ttop/event/open_waits.h>
#include <ttop/event/store.h>

struct window_request {
	uint64_t from_ns, until_ns;
	const struct event *trigger; /* always in the window; may be NULL */
	bool has_last;		     /* no event after @last_order is wanted */
	uint32_t last_order;
	struct filter *filter; /* NULL for all events */
};

struct window {
	struct history histories[SOURCE_COUNT]; /* they hold the events */
	struct open_waits open_waits;
	struct event_list events;
	size_t trigger_index; /* the count of events, without a trigger */
	uint64_t from_ns;
	uint32_t last_order; /* of the last event that it covers, if there is any */
	bool covers_any;
	bool lacks_memory; /* the store had lost the oldest events */
	bool lacks_room;   /* the size limit left events out */
};

/* Waits for the names of the events' callchains, though not for long. */
void window_take(struct window *window, struct engine *engine,
		 const struct window_request *request);
/*
 * Adds a whole recording of at most @max_bytes to @out. If not all events fit, the window shrinks
 * towards its trigger, or else its end. @reason goes into the recording's head.
 */
void window_encode(struct window *window, struct engine *engine, const char *reason,
		   size_t max_bytes, struct buffer *out);
void window_release(struct window *window);
