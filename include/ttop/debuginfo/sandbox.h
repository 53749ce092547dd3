/* libelf and libdw run only in parsers: processes without privileges, one for each open file. */
#pragma once

#include <sys/types.h>
#include <ttop/base/notifier.h>

/* Whether a process is a parser, or the one that starts them. */
bool sandbox_owns(pid_t pid, pid_t parent);
/* Failures of parsers go to @notifier until it is removed, and otherwise to standard error. */
void sandbox_add_notifier(const struct notifier *notifier);
void sandbox_remove_notifier(const struct notifier *notifier);
