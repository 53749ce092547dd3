/* A thread as it was at the time of an event. Immutable. What is unknown is NULL. */
#pragma once

#include <sys/types.h>
#include <ttop/base/shared.h>
#include <ttop/kernel/proc.h>
#include <ttop/process/container.h>

#define UID_UNKNOWN ((uid_t)-1)

struct task {
	struct shared shared;
	pid_t pid, tid;
	uid_t uid; /* effective */
	char comm[COMM_SIZE];
	const struct string *command_line; /* a NUL after each word */
	const struct string *parents;	   /* "make/91 < bash/12", not escaped */
	const struct string *cgroup;	   /* the path in the unified hierarchy */
	const struct string *containers;   /* a chain; see container.h */
	const struct string *credentials;  /* holds a struct credentials */
};

/*
 * A copy of @model that takes its own references to the strings. Without containers, it gets those
 * that its cgroup's path tells of. The caller owns one reference.
 */
const struct task *task_alloc(const struct task *model);

/* Adds a command line, which has a NUL after each word, quoted. @comm is the process's name. */
void command_line_format(struct buffer *out, const char *words, size_t length, const char *comm);

static inline const struct credentials *task_credentials(const struct task *task)
{
	const struct string *bytes = task->credentials;

	if (!bytes || bytes->length != sizeof(struct credentials))
		return NULL;
	return (const struct credentials *)(const void *)bytes->text;
}

/* Adds @before and container_format(), escaped, if it is in one. @task may be NULL. */
void task_format_container(struct buffer *out, const char *before, const struct task *task);

/* @task may be NULL. False if it is in no container. */
static inline bool task_container(const struct task *task, struct container *out)
{
	return task && task->containers && container_of_chain(task->containers, out);
}
