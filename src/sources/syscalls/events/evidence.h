/* Collects what a record knows about a failure beyond the event's fields. */
#pragma once

#include "src/sources/syscalls/state.h"

/* @call is NULL for a signal or an exit. Its strings are valid until the end of the round. */
void evidence_collect(struct evidence *evidence, struct syscalls *syscalls,
		      const struct syscall *call, const struct record_items *items);
/* From the items of a descriptor, each of which may be NULL. */
void evidence_copy_socket(struct socket_ends *ends, const struct item *file,
			  const struct item *peer);
/* The last lines that an exiting process wrote to standard error; NULL if there are none. */
const struct string *evidence_error_output(struct syscalls *syscalls,
					   const struct record_items *items);
