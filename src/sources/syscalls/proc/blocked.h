/* Calls that have not returned. No tracepoint reports them, so they are looked for in /proc. */
#pragma once

#include <sys/types.h>
#include <ttop/base/macros.h>

struct blocked;
struct syscalls;

struct blocked *blocked_alloc(struct syscalls *syscalls);
void blocked_free(struct blocked *blocked);

/* In capture. Of the whole system, only threads that have made a call are looked at. */
void blocked_after_round(struct blocked *blocked, uint64_t handled_ns);

/* On the control thread: shows what is blocked as tracing ends, however briefly. */
void blocked_finish(struct blocked *blocked);
