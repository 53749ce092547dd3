#pragma once

#include "index.h"
#include <ttop/debuginfo/location_expression.h>

/* The expression that holds at @address. @attribute may be NULL. */
void location_of_attribute(Dwarf_Attribute *attribute, uint64_t address,
			   struct location_expression *out);
/* The same for a variable, which may be a constant. */
void location_of_variable(Dwarf_Die *die, uint64_t address, struct location_expression *out);
/* The register that is the whole of @attribute, or -1. */
int register_of_attribute(Dwarf_Attribute *attribute);
