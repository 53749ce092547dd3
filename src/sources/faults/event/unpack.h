#pragma once

#include <ttop/sources/faults.h>

/* Reads a struct packed_stack and what follows it into the zeroed @out. False if it is damaged. */
bool fault_unpack_stack(const char *packed, size_t size, struct fault_stack *out);
