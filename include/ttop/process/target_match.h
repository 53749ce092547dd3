/* Looks in /proc for reasons why a target gives no events. */
#pragma once

#include <ttop/process/target.h>

/* Whether -u, --comm or a cgroup option is given. */
bool target_narrows_tasks(const struct target *target);
/* Whether the thread passes that narrowing now, and may run on a CPU of the target. */
bool target_matches_thread(const struct target *target, pid_t tid);
/*
 * Whether no thread passes the target's narrowing now; if so, the empty @cause gets the reason.
 * @command is the pid of a traced command that waits for its exec, or 0.
 */
bool target_matches_nothing(const struct target *target, pid_t command, struct buffer *cause);
/* The end of a sentence about a task that is stopped or a kernel thread; NULL for any other. */
const char *task_idle_reason(pid_t tid);
