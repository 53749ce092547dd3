/* Split DWARF: a unit's functions lie in a .dwo file, or in the program's .dwp package. */
#pragma once

#include "index.h"

/* Sets @out to the other half of the skeleton @unit. False if it has none, or that is not found. */
bool unit_other_half(struct elf_file *file, Dwarf_Die *unit, Dwarf_Die *out);
