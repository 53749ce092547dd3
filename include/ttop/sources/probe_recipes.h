/* Ready definitions for common questions. */
#pragma once

#include <ttop/base/error.h>

struct probe_recipe {
	const char *name, *summary, *definition;
};

/* Up to one without a name. */
extern const struct probe_recipe probe_recipes[];

/* NULL sets @err, with the nearest name. */
const struct probe_recipe *probe_recipe_find(const char *name, struct error *err);
