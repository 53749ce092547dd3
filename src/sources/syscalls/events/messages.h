/* Makes quiet events of the error messages among what processes write. Only findings read them. */
#pragma once

#include "src/sources/syscalls/state.h"

void messages_handle(struct syscalls *syscalls, const struct record_items *items,
		     struct event *head);
void messages_free(struct messages *messages);
