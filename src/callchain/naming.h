/* Locations are made without names, which are gathered later and published at once. */
#pragma once

#include <ttop/callchain/location.h>

#define NAMES_MAX 64
#define NAME_LENGTH_MAX (64 * KIB)

/* It owns its strings and code. A zeroed one knows nothing. */
struct naming {
	struct location_name names[NAMES_MAX];
	size_t count;
	uint64_t symbol_offset;
	struct location_code *code;
};

/* Adds the next function outward, with copies of the strings. Empty ones are unknown. */
void naming_add(struct naming *naming, const char *symbol, const char *file, uint32_t line);

/* @object may be NULL. */
struct location *location_alloc(const struct string *object, uint64_t offset, uint64_t hash,
				bool kernel);
/* Once for each location. It consumes @naming, which may be NULL. */
void location_publish(struct location *location, struct naming *naming);
