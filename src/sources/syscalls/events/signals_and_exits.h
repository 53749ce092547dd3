/* Signals and exits, which are shown among the calls. */
#pragma once

#include "src/sources/syscalls/state.h"

void signals_and_exits_add_types(struct syscalls *syscalls);
/* In capture. */
void emit_signal_or_exit(struct syscalls *syscalls, const struct record_items *items,
			 struct event *head);
