/* Follows a path as the kernel would for another task, to see what stops it now. It can hang. */
#pragma once

#include <sys/stat.h>
#include <ttop/kernel/proc.h>

struct path_walk {
	/* The caller sets these. */
	int root_fd;
	pid_t pid; /* what /proc/self stands for */
	const struct credentials *credentials;
	bool follows_last;
	/* Is asked about the root and each step, before anything that could reach a server. */
	bool (*may_enter)(void *context, int fd);
	void *context;

	enum walk_end {
		WALK_FOUND,
		WALK_MISSING,
		WALK_NOT_DIRECTORY,
		WALK_NOT_SEARCHABLE,
		WALK_LOOP,
		WALK_PROTECTED_LINK, /* fs.protected_symlinks forbids following @link */
		WALK_FAILED,	     /* ttop's own look did; see @cause */
	} end;
	int cause;
	bool at_last; /* it ended at the path's last component */
	/* Where it ended, links resolved. If that is missing, @fd is its directory. */
	struct buffer path;
	int fd, directory_fd;
	/* The latest link whose target it was in, and that target. */
	struct buffer link, link_target;
};

/* @path is absolute. */
void path_walk(struct path_walk *walk, const char *path);
void path_walk_free(struct path_walk *walk);

/* Whether it found the file, or at least the directory where the file would be. */
static inline bool walk_reached_place(const struct path_walk *walk)
{
	return walk->fd >= 0 &&
	       (walk->end == WALK_FOUND || (walk->end == WALK_MISSING && walk->at_last));
}

/* Whether mode bits, ACL and capabilities allow @wanted (R_OK and so on). Tells of an ACL. */
bool access_is_allowed(int fd, const struct credentials *credentials, int wanted, bool *has_acl);
