/* A thread as it was at the time of an event. Immutable. What is unknown is NULL. */
#pragma once

#include <sys/types.h>
#include <ttop/base/shared.h>

#define COMM_SIZE 16
#define UID_UNKNOWN ((uid_t)-1)
#define CREDENTIALS_MAX_GROUPS 64

/* What the kernel judges file access by. */
struct credentials {
	uint64_t capabilities; /* effective */
	uint32_t uid, euid, fsuid, fsgid;
	uint32_t group_count; /* the true number, which may exceed what @groups holds */
	uint32_t groups[CREDENTIALS_MAX_GROUPS + 1];
};

struct task {
	struct shared shared;
	pid_t pid, tid;
	uid_t uid; /* effective */
	char comm[COMM_SIZE];
	const struct string *command_line; /* a NUL after each word */
	const struct string *parents;	   /* "make/91 < bash/12", not escaped */
	const struct string *cgroup;	   /* the path in the unified hierarchy */
	const struct string *credentials;  /* holds a struct credentials */
};

/* A copy of @model that takes its own references to the strings. The caller owns one reference. */
const struct task *task_alloc(const struct task *model);

static inline const struct credentials *task_credentials(const struct task *task)
{
	const struct string *bytes = task->credentials;

	if (!bytes || bytes->length != sizeof(struct credentials))
		return NULL;
	return (const struct credentials *)(const void *)bytes->text;
}
