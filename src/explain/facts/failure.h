/* A failed call, a signal or an exit, copied for a thread to study after the engine ends. */
#pragma once

#include <ttop/explain/cause.h>
#include <ttop/process/task.h>

struct failure {
	struct event *event; /* without its stack, and with a copy of its type */
	struct evidence evidence;
};

/* @event has a task and a name. */
struct failure *failure_alloc(const struct event *event, const struct evidence *evidence);
void failure_free(struct failure *failure);

/* 0 if the event has none. */
int event_errno(const struct event *event);
/* Equal for one thread's failures of one call on the same subject. */
uint64_t event_failure_key(const struct event *event);
/* Whether one of the event's decoded arguments has the flag or constant @word, such as "CREAT". */
bool event_has_word(const struct event *event, const char *word);
