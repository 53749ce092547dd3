/* Collects what a record knows about a failure beyond the event's fields. */
#pragma once

#include "src/sources/syscalls/state.h"

/* @call is NULL for a signal or an exit. Its strings are valid until the end of the round. */
void evidence_collect(struct evidence *evidence, struct syscalls *syscalls,
		      const struct syscall *call, const struct record_items *items);
/* The last lines that an exiting process wrote to standard error; NULL if there are none. */
const struct string *evidence_error_output(struct syscalls *syscalls,
					   const struct record_items *items);
