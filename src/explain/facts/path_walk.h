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

	enum walk_end {
		WALK_FOUND,
		WALK_MISSING,
		WALK_NOT_DIRECTORY,
		WALK_NOT_SEARCHABLE,
		WALK_LOOP,
		WALK_FAILED, /* ttop's own look did; see @cause */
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

/* Whether mode bits, ACL and capabilities allow @wanted (R_OK and so on). Tells if it has an ACL.
 */
bool access_is_allowed(int fd, const struct credentials *credentials, int wanted, bool *has_acl);
