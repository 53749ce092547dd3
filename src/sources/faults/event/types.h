/* The fields of a fault. Each ABI has its own registers, and so its own type. */
#pragma once

#include "src/sources/faults/fault.h"

struct source;

const struct event_type *fault_type_add(struct source *source, enum abi abi);
