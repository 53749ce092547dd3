/* The calls below a graphed kernel function, which its event lists in the field "calls". */
#pragma once

#include <ttop/base/vector.h>
#include <ttop/event/event.h>

#define NO_CALLER SIZE_MAX

/* One line of a call graph. The texts live in the event. */
struct graph_call {
	const char *name;
	uint32_t depth; /* 1 for what the event's own function called */
	uint64_t duration_ns;
	uint64_t own_ns;      /* without the callees that are listed */
	size_t caller;	      /* its index; NO_CALLER at depth 1 */
	const char *returned; /* NULL if that is unknown or nothing */
};

struct graph_calls {
	VECTOR_FIELDS(struct graph_call);
	uint64_t omitted;
	uint64_t own_ns; /* of the event's own function */
};

/* Replaces @calls with those of a -G event, in order of entry. False for other events. */
bool function_event_calls(const struct event *event, struct graph_calls *calls);
