/*
 * One thread's slices. Viewers drop a slice that overlaps another without lying inside it, and
 * events come in the order of their ends, so slices are collected and then arranged.
 */
#pragma once

#include <ttop/base/vector.h>

/*
 * Times count in these. An eighth of a microsecond is exact in binary, so a viewer that adds a
 * slice's length to its start gets just the end that the enclosing slice has.
 */
#define TICK_NS 125

struct event;

struct slice {
	uint64_t start, end;
	struct event *event; /* a copy */
	/* Only its end and its length are known, as for a sample. It gives way to the others. */
	bool is_estimate;
	uint32_t order;
	uint32_t depth; /* set by slices_arrange(): how many enclose it */
};

struct slices {
	VECTOR_FIELDS(struct slice);
	uint64_t arranged_until;
};

void slices_add(struct slices *slices, uint64_t end_ns, uint64_t duration_ns, bool is_estimate,
		struct event *event);
/* Shortens slices until any two are apart or nested, and sorts them, the enclosing ones first. */
void slices_arrange(struct slices *slices);
