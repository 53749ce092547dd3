/* Syscalls as events. */
#pragma once

#include <ttop/base/vector.h>
#include <ttop/core/source.h>

extern const struct source_class syscalls_source_class;

/* For the screen; none of these blocks. */

/* Failing calls only, or all calls. */
bool syscalls_failing_only(struct source *source);
void syscalls_set_failing_only(struct source *source, bool failing_only);

/* Routine failures that were counted instead of sent. */
uint64_t syscalls_routine_hidden(struct source *source);
/* From now on, sends routine failures with these errnos; with @all, every one. */
void syscalls_send_routine(struct source *source, bool all, const struct id_list *errnos);
