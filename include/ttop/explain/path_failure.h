/* For the inspector: what stands in the way of a failed call's path at present. */
#pragma once

#include <ttop/event/event.h>

/* It holds nothing of the engine's, so it can outlive that. */
struct failure;

/* Whether the event is a failure that the file system could explain. */
bool path_failure_applies(const struct event *event);
/* Equal for events that have the same explanation. */
uint64_t path_failure_key(const struct event *event);
struct failure *path_failure_alloc(const struct event *event);
void path_failure_free(struct failure *failure);
/*
 * One escaped sentence. It adds nothing if the stored cause knows better, as it does once the
 * process is gone. It asks remote file systems too, and hangs if one does.
 */
void path_failure_explain(const struct failure *failure, struct buffer *out);
