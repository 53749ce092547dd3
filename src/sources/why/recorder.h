/*
 * Keeps the latest system call of each watched thread: the functions that it ran through, and
 * what the watched ones returned. It is opened, changed and closed on the control thread.
 */
#pragma once

#include "call.h"

#include <ttop/engine/source.h>

struct recorder;

/* For the target's threads, or else for @tids. NULL sets @err. */
struct recorder *recorder_open(struct source *source, struct kernel_code *code,
			       const struct id_list *tids, struct error *err);
void recorder_close(struct recorder *recorder);
int recorder_follow(struct recorder *recorder, const struct id_list *tids, struct error *err);
/* Watches the returns of those of @functions that are not watched yet and can hold an errno. */
void recorder_watch_returns(struct recorder *recorder, const struct function_list *functions);

/* In capture. */

/* Why returns cannot be watched on this kernel, or NULL. */
const char *recorder_lack(const struct recorder *recorder);
/* The thread's latest call, if it was seen from its start; else NULL. */
struct call *recorder_call(struct recorder *recorder, pid_t tid);
void recorder_forget(struct recorder *recorder, pid_t tid);
/* Whether records have been lost without a break for some seconds. */
bool recorder_overloaded(const struct recorder *recorder);
