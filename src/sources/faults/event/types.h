/* The fields of a fault. Each ABI has its own registers, and so its own type. */
#pragma once

#include "src/sources/faults/fault.h"

struct source;

const struct event_type *fault_type_add(struct source *source, enum abi abi);
/* With up to REGISTERS_MAX other fields in the place of the registers. */
const struct event_type *fault_type_add_with(struct source *source, const struct field *more,
					     size_t count);
