/* Explains a failed call on a path from the present state of the task's file system. */
#pragma once

#include <ttop/event/event.h>
#include <ttop/process/task.h>

/* What a call wants of one path. */
struct path_use {
	char *path; /* absolute; NULL if there is none, or its base is unknown */
	int access; /* R_OK, W_OK, X_OK */
	bool creates, removes, executes, follows_last;
};

/* It holds nothing of the event, so it can outlive the engine. */
struct path_failure {
	int error;
	pid_t pid, tid;
	uint64_t time_ns;
	bool has_credentials, in_container;
	struct credentials credentials;
	struct path_use uses[2];
};

/* Whether the event is a failure that the file system could explain. */
bool path_failure_applies(const struct event *event);
/* Equal for events that have the same explanation. */
uint64_t path_failure_key(const struct event *event);
void path_failure_init(struct path_failure *failure, const struct event *event);
void path_failure_free(struct path_failure *failure);
/* One escaped sentence, or nothing. It hangs if the file system does. */
void path_failure_explain(const struct path_failure *failure, struct buffer *out);
