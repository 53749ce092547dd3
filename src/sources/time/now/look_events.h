/*
 * Turns a look into events. Each thread gets a quiet "wait", and a quiet "look" ends them. A wait
 * is also reported if it is older than the trace, if it has become a hang, and at the end.
 */
#pragma once

#include "observer.h"
#include "src/sources/time/state.h"

/* Capture owns it. */
struct look_events {
	struct time_source *time;
	uint64_t handled_ns;
	const struct event_type *look_type;
	struct map shown; /* what the last look had of each thread, by tid */
};

/* On the control thread. The look began at @began_ns. */
void look_events_emit(struct look_events *events, const struct observer *observer,
		      uint64_t began_ns);
void look_events_clear(struct look_events *events);
