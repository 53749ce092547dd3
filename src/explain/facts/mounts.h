/* The mounts that a process sees. Reading them asks no file system. */
#pragma once

#include <sys/stat.h>
#include <ttop/base/buffer.h>
#include <ttop/base/vector.h>

struct mount {
	uint64_t id, parent;
	uint32_t major, minor;
	const char *point, *options, *type, *source, *system_options;
};

/* Set @pid; the rest is read on demand. */
struct mounts {
	pid_t pid;
	struct buffer text;
	VECTOR(struct mount) all;
};

void mounts_read(struct mounts *mounts);
void mounts_free(struct mounts *mounts);
/* NULL if the process cannot see it. */
const struct mount *mounts_find(struct mounts *mounts, uint64_t id);
/* Whether the mount or its file system has an option such as "noexec". */
bool mount_has_option(const struct mount *mount, const char *option);

/*
 * Whether ttop may look at the file system that holds this file. It may not if that could send a
 * packet, hang or mount something, or if the answer depends on who asks, as in /proc.
 */
bool mounts_allow_looking(struct mounts *mounts, const struct statx *file);
