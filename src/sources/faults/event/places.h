/* What addresses point at. A thread's registers and mappings differ little from fault to fault. */
#pragma once

#include <ttop/engine/source.h>
#include <ttop/process/address_space.h>

#define REMEMBERED_PLACES 256
#define REMEMBERED_MAPPINGS 64

struct place {
	uint64_t version, address;
	const struct mapping *mapping; /* may be NULL */
	const struct location *symbol; /* may be NULL */
	bool has_symbol;	       /* it has been looked for */
};

struct named_mapping {
	uint64_t version;
	const struct mapping *mapping;
	const struct string *name;
};

/* A zeroed one is empty. For use in capture. */
struct places {
	bool is_used;
	struct place places[REMEMBERED_PLACES];
	struct named_mapping names[REMEMBERED_MAPPINGS];
};

/* The result is valid until the next call. */
struct place *places_find(struct places *places, struct address_space *space, uint64_t address);
/* The function or variable at a place that has a mapping, or NULL. */
const struct location *place_symbol(struct place *place, struct source *source,
				    const struct address_space *space);
const struct string *places_name(struct places *places, struct source *source,
				 struct address_space *space, const struct mapping *mapping);
/* After each round, since strings and locations last no longer. */
void places_forget(struct places *places);
