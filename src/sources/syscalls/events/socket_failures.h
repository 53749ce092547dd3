/* Failures on sockets that no syscall returns: netlink errors, lookups, abandoned waits, drops. */
#pragma once

#include "src/sources/syscalls/state.h"

void socket_failures_add_types(struct syscalls *syscalls);
/* In capture. */
void emit_socket_failure(struct syscalls *syscalls, const struct record_items *items,
			 struct event *head);
