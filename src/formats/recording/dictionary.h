/* The ids of the strings, tasks and stacks written so far, so that each is stored once. */
#pragma once

#include <ttop/base/map.h>
#include <ttop/base/vector.h>
#include <ttop/callchain/stack.h>
#include <ttop/process/task.h>

#include "format.h"

/* The events of one type with the same flags and kinds of value. */
struct written_shape {
	uint64_t id;
	const struct event_type *type; /* one of those that it stands for */
	uint16_t flags;
	uint8_t layout[1 + EVENT_MAX_VALUES]; /* the count and the kinds, as an event holds them */
	uint64_t block;			      /* the one that @columns belong to */
	uint64_t columns[];		      /* of its last event */
};

#define RECENT_SHAPES 64

/* A zeroed one is empty. */
struct dictionary {
	struct buffer pending; /* new definitions, for the owner to write and clear */
	size_t weight;	       /* of all that dictionary_forget() drops */

	struct map types;	       /* by their address */
	struct map shapes;	       /* by their id */
	VECTOR(struct word *) strings; /* by their id, less 1 */
	struct known_object *known;
	struct known_stack *stacks;
	struct written_shape *recent_shapes[RECENT_SHAPES];
	struct {
		struct map words; /* by the hash of their contents */
		uint64_t count;
		struct buffer body;
	} kinds[DEFINITION_KIND_END];
};

/* Each returns an id, 0 for NULL, and adds to the pending definitions whatever is new. */
uint64_t dictionary_task(struct dictionary *dictionary, const struct task *task);
uint64_t dictionary_stack(struct dictionary *dictionary, const struct stack *stack);
/* @similar is the id of a string that may begin with the same bytes, or 0. */
uint64_t dictionary_string(struct dictionary *dictionary, const struct string *string,
			   uint64_t similar);
struct written_shape *dictionary_shape(struct dictionary *dictionary, const struct event *event);

/* Forgets everything but types. */
void dictionary_forget(struct dictionary *dictionary);
/* It is empty afterwards. */
void dictionary_free(struct dictionary *dictionary);
