#pragma once

#include "index.h"
#include <ttop/debuginfo/c_type.h>

/* The type of a variable, a member or a function's result. */
struct c_type c_type_of_die(const struct elf_file *file, Dwarf_Die *die);
void c_signature_of_die(const struct elf_file *file, Dwarf_Die *function, struct c_signature *out);
