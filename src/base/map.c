#include <ttop/base/hash.h>
#include <ttop/base/map.h>
#include <ttop/base/memory.h>

static size_t home_of(const struct map *map, uint64_t key)
{
	return hash_add(0, key) >> 8 & (map->capacity - 1);
}

/* The entry of @key, or the free one where it belongs. */
static struct map_entry *entry_of(const struct map *map, uint64_t key)
{
	size_t at = home_of(map, key);

	while (map->entries[at].value && map->entries[at].key != key)
		at = (at + 1) & (map->capacity - 1);
	return &map->entries[at];
}

static void grow(struct map *map)
{
	struct map old = *map;

	map->capacity = MAX(16, old.capacity * 2);
	map->entries = xcalloc(map->capacity, sizeof(*map->entries));
	map_for_each(entry, &old)
		*entry_of(map, entry->key) = *entry;
	free(old.entries);
}

void *map_get(const struct map *map, uint64_t key)
{
	return map->count ? entry_of(map, key)->value : NULL;
}

void *map_put(struct map *map, uint64_t key, void *value)
{
	if (map->count * 3 >= map->capacity * 2)
		grow(map);

	struct map_entry *entry = entry_of(map, key);
	void *old = entry->value;

	map->count += !old;
	*entry = (struct map_entry){ key, value };
	return old;
}

void *map_remove(struct map *map, uint64_t key)
{
	void *old = map_get(map, key);

	if (!old)
		return NULL;

	size_t mask = map->capacity - 1, hole = entry_of(map, key) - map->entries;

	/* A lookup stops at an empty entry, so move later entries back into the hole. */
	for (size_t at = (hole + 1) & mask; map->entries[at].value; at = (at + 1) & mask) {
		if (((at - home_of(map, map->entries[at].key)) & mask) >= ((at - hole) & mask)) {
			map->entries[hole] = map->entries[at];
			hole = at;
		}
	}
	map->entries[hole].value = NULL;
	map->count--;
	return old;
}

void map_free(struct map *map, void (*free_value)(void *value))
{
	if (free_value)
		map_for_each(entry, map)
			free_value(entry->value);
	free(map->entries);
	*map = (struct map){ 0 };
}

struct map_entry *map_next(const struct map *map, struct map_entry *after)
{
	for (size_t at = after ? after - map->entries + 1 : 0; at < map->capacity; at++)
		if (map->entries[at].value)
			return &map->entries[at];
	return NULL;
}
