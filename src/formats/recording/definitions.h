/* The types, strings, tasks and stacks that a reader has parsed so far. Events point to them. */
#pragma once

#include <ttop/base/vector.h>
#include <ttop/engine/source.h>

#include "format.h"

/* Gives the type of source number @source that events will point to; NULL to skip its events. */
typedef const struct event_type *type_resolver(void *context, uint64_t source,
					       struct event_type *model);

struct read_shape {
	const struct event_type *type;
	uint16_t flags;
	uint8_t count;
	uint8_t *kinds;	    /* follow the columns */
	uint64_t block;	    /* the one that @columns belong to */
	uint64_t columns[]; /* of its last event */
};

/* Zero it and set the first two. */
struct definitions {
	type_resolver *resolve_type;
	void *context;

	VECTOR(const void *) tables[DEFINITION_KIND_END]; /* by id, less 1 */
	VECTOR(const struct string *) printable;	  /* by the id of a string, less 1 */
	size_t weight, types_weight;
	bool too_heavy;
	struct intern_cache stacks;
};

/* Takes in a block. False if it is malformed, or past the limit with @too_heavy set. */
bool definitions_add(struct definitions *definitions, struct span payload);
/* Forgets everything but types. */
void definitions_forget(struct definitions *definitions);
void definitions_free(struct definitions *definitions);

/* NULL for the id 0. An undefined id also gives NULL, and marks @span as bad. */
static inline const void *definitions_get(const struct definitions *definitions,
					  enum definition_kind kind, uint64_t id, struct span *span)
{
	if (id > definitions->tables[kind].count)
		id = span_fail(span);
	return id ? definitions->tables[kind].items[id - 1] : NULL;
}

/* A defined string, made safe for writers to print unescaped. */
const struct string *definitions_printable(struct definitions *definitions, uint64_t id);
