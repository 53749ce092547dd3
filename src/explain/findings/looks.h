/*
 * The threads as they were at one moment. The time source sends a quiet "wait" event for each, and
 * then a "look" event.
 */
#pragma once

#include <ttop/base/map.h>
#include <ttop/base/vector.h>
#include <ttop/event/event.h>

/* A zeroed one is empty. */
struct look {
	VECTOR_FIELDS(struct event *);
	struct map by_tid;
	bool is_last; /* the trace ended with it */
};

/* Adds the event if it is one of a look's threads. Returns true if it completes the look. */
bool look_add(struct look *look, const struct event *event);
struct look look_copy(const struct look *look);
void look_free(struct look *look);

/* NULL if the thread was not seen. */
const struct event *look_thread(const struct look *look, pid_t tid);
const struct event *look_holder(const struct look *look, const struct event *thread);

/* 0 unless the field holds a number or a truth value. */
uint64_t wait_number(const struct event *event, const char *field);
bool wait_has_text(const struct event *event, const char *field, const char *text);
/* Equal for the waits of one process on one object. */
uint64_t wait_object_key(const struct event *event);

/* These add escaped text. */

/* Adds nothing, not even @before, if the field has no value. */
void wait_format_field(struct buffer *out, const char *before, const struct event *event,
		       const char *field);
/* "nginx (pid 812)", or "worker (thread 813 of pid 812)". */
void wait_format_thread(struct buffer *out, const struct event *event);
/* Adds @before and the function of the program's own code, if that has a name. */
bool wait_format_function(struct buffer *out, const char *before, const struct event *event);
