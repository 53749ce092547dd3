/* What debug information says about one address. */
#pragma once

#include <ttop/base/macros.h>

#define NAMES_MAX 64
#define NAME_LENGTH_MAX (64 * KIB)

/* One function at a location. What is unknown is NULL or 0. */
struct location_name {
	const char *symbol; /* demangled */
	const char *file;   /* the full path, as the compiler saw it */
	uint32_t line;
	bool inlined;
};

/* It owns its strings. A zeroed one knows nothing. */
struct naming {
	struct location_name names[NAMES_MAX]; /* innermost first */
	size_t count;
	uint64_t symbol_offset;
};

/* Adds the next function outward, with copies of the strings. Empty ones are unknown. */
void naming_add(struct naming *naming, const char *symbol, const char *file, uint32_t line);
void naming_free(struct naming *naming);
/* A copy of at most NAME_LENGTH_MAX bytes; NULL for an empty name. */
char *name_copy(const char *text);
