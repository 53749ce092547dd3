/* Locations are made without names, which are gathered later and published at once. */
#pragma once

#include <ttop/callchain/location.h>

/* @object may be NULL. */
struct location *location_alloc(const struct string *object, uint64_t offset, uint64_t hash,
				bool kernel);
/* Once for each location. It takes over @code and the strings of @naming; either may be NULL. */
void location_publish(struct location *location, struct naming *naming, struct location_code *code);
/* At most once, after that. It frees the strings of @naming. */
void location_rename(struct location *location, struct naming *naming);
