/* The fields of a fault. Each ABI has its own registers, and so its own type. */
#pragma once

#include "fault.h"

const struct event_type *fault_type_add(struct engine *engine, enum abi abi);
