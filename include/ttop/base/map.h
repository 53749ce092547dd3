/* A hash table from 64-bit keys to pointers that are not NULL. A zeroed one is empty. */
#pragma once

#include <ttop/base/macros.h>

struct map_entry {
	uint64_t key;
	void *value;
};

struct map {
	struct map_entry *entries;
	size_t count, capacity;
};

void *map_get(const struct map *map, uint64_t key);
/* These return the value that was there, or NULL. */
void *map_put(struct map *map, uint64_t key, void *value);
void *map_remove(struct map *map, uint64_t key);
/* Empties the map, passing each value to @free_value unless that is NULL. */
void map_free(struct map *map, void (*free_value)(void *value));

struct map_entry *map_next(const struct map *map, struct map_entry *after);
/* The loop's body must not add or remove entries. */
/* NOLINTBEGIN(bugprone-macro-parentheses): @entry is a declared name */
#define map_for_each(entry, map) \
	for (struct map_entry *entry = map_next(map, NULL); (entry); (entry) = map_next(map, entry))
/* NOLINTEND(bugprone-macro-parentheses) */
