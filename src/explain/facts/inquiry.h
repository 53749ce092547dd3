/* One look at one failure: what the rules know of it, the ways to its process, and their answer. */
#pragma once

#include <sys/stat.h>
#include <ttop/base/file.h>

#include "failure.h"
#include "mounts.h"

struct inquiry {
	const struct event *event;
	const struct task *task;
	const struct evidence *evidence;
	const struct task_facts *facts; /* NULL without BPF */
	const char *call;
	int error;
	/* The user asks about the present state, and will wait for a remote file system. */
	bool is_live;

	/* The answer. It is escaped on the way out, so it takes outside text as it is. */
	struct buffer text, holders;
	bool at_call;	    /* the rule used only what was noted at the call */
	const char *caveat; /* an assumption that the answer rests on */

	bool walks_to_sysctl; /* the latest path leads into /proc/sys */

	/* Found on demand. */
	pid_t thread, root_owner; /* -1 until then */
	int root_fd;
	bool has_credentials;
	struct credentials credentials;
	struct mounts mounts;
};

void inquiry_init(struct inquiry *inquiry, const struct failure *failure, bool is_live);
void inquiry_free(struct inquiry *inquiry);

/* Adds to the answer. Returns true, as a rule does that has found the cause. */
bool say(struct inquiry *inquiry, const char *format, ...) PRINTF_LIKE(2);
bool say_size(struct inquiry *inquiry, uint64_t bytes);
/* "nginx (pid 812, nginx.service)". The process becomes one of the holders. */
bool say_holder(struct inquiry *inquiry, pid_t pid);
/* "/srv is drwxr-x--- root:root", for the first @length bytes of @path. */
bool say_mode(struct inquiry *inquiry, const char *path, size_t length, int fd);

/* Whether the call's name matches one of the space-separated @globs. */
bool call_is(const struct inquiry *inquiry, const char *globs);
/* The text of a string field; NULL if there is none. */
const char *field_text(const struct inquiry *inquiry, const char *name);

/* A thread of the process that still runs; 0 if it is gone. */
pid_t inquiry_thread(struct inquiry *inquiry);
/* The task's root directory, through any process that shares it; -1 if there is no way. */
int inquiry_root(struct inquiry *inquiry);
/* A process in the network namespace @inode, or in the task's if that is 0; 0 if there is none. */
pid_t inquiry_network_member(struct inquiry *inquiry, uint32_t inode);
/* The same for the task's IPC namespace. */
pid_t inquiry_ipc_member(struct inquiry *inquiry);
/* False also if it is unknown. */
bool inquiry_in_own_user_namespace(struct inquiry *inquiry);
/* NULL if they are unknown. */
const struct credentials *inquiry_credentials(struct inquiry *inquiry);
/* True only if the task is known to lack it. */
bool inquiry_lacks(struct inquiry *inquiry, int capability);
/* The security label as a C string, which is empty if there is none or it is unknown. */
void inquiry_read_label(struct inquiry *inquiry, struct buffer *label);
/* A soft limit (RLIMIT_*); RLIM_INFINITY also if it is unknown. */
uint64_t inquiry_limit(struct inquiry *inquiry, int resource);

/* A number in /proc/sys, such as "fs/nr_open"; -1 if it cannot be read. */
long sysctl_number(const char *name);
/* Like stat(), from what the kernel has cached. A NULL @path stands for @fd itself. */
int status_of(int fd, const char *path, struct statx *status);
