/*
 * Keeps the latest system call of each watched thread, from function_graph and the breakpoint of
 * returns.h. It is opened, changed and closed on the control thread.
 */
#pragma once

#include "call.h"

#include <ttop/engine/source.h>

struct recorder;

/*
 * For the @calls named, or all if none is, of @tids or else the target. With @every_function, also
 * those that cannot fail are traced, for the places of their calls. NULL sets @err.
 */
struct recorder *recorder_open(struct source *source, struct kernel_code *code,
			       const struct name_list *calls, const struct id_list *tids,
			       bool every_function, struct error *err);
/* Nothing is recorded before this. */
int recorder_enable(struct recorder *recorder, struct error *err);
void recorder_close(struct recorder *recorder);
int recorder_follow(struct recorder *recorder, const struct id_list *tids, struct error *err);

/* In capture. */

/* Why return values cannot be seen on this machine, or NULL. */
const char *recorder_lack(const struct recorder *recorder);
/* The thread's latest call, if it has this name and was seen from start to end; else NULL. */
const struct call *recorder_call(struct recorder *recorder, pid_t tid, const char *name);
void recorder_forget(struct recorder *recorder, pid_t tid);
bool recorder_has_lost(const struct recorder *recorder);
/* Whether records have been lost without a break for some seconds. */
bool recorder_overloaded(const struct recorder *recorder);
