/* Text values for events. In capture. */
#pragma once

#include "src/sources/syscalls/state.h"

/* Interns and clears the source's text buffer. */
const struct string *events_take_text(struct syscalls *syscalls);
struct value events_errno_value(struct syscalls *syscalls, uint32_t error);
