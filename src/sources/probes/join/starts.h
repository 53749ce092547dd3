/* The starts of a join that wait for their ends. In capture. */
#pragma once

#include <ttop/base/map.h>
#include <ttop/event/event.h>

#define MAX_STARTS 16384

/* It holds references to its task, stack and strings. */
struct start {
	struct start *older, *newer;
	uint64_t key;
	const struct task *task;
	const struct stack *stack;
	size_t count;
	struct value values[];
};

/* A zeroed one is empty. */
struct starts {
	struct map by_key;
	struct start *oldest, *newest;
	uint64_t dropped;
};

/* Replaces a start with the same key. If the table is full, the oldest is dropped. */
void starts_add(struct starts *starts, uint64_t key, const struct task *task,
		const struct stack *stack, const struct value *values, size_t count);
/* NULL if there is none. */
struct start *starts_find(const struct starts *starts, uint64_t key);
void starts_remove(struct starts *starts, struct start *start);
void starts_free(struct starts *starts);
