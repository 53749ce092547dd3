/* Makes the rules by which backends copy an argument's memory. */
#pragma once

#include <ttop/base/map.h>

#include "src/sources/syscalls/decode/types.h"

/* A zeroed one is empty. */
struct copy_plan {
	struct copy_rules copies;
	size_t last_rule, case_count;
	struct map known; /* from a type and layout to their rule */
};

/* The rule for a pointer, or for a choice among such. 0 if there is nothing to copy. */
uint16_t copy_plan_add(struct copy_plan *plan, const struct argument_type *type,
		       enum layout layout);
void copy_plan_free(struct copy_plan *plan);
