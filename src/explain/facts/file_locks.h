/* Whether a lock that is held through a descriptor stands in the way of another. */
#pragma once

#include <fcntl.h>

#include "holders.h"

struct lock_request {
	const char *kinds; /* of the locks that can conflict, as /proc names them */
	bool exclusive;
	int64_t start, end;
	pid_t posix_owner; /* the process that asks for a POSIX lock; else 0 */
};

/* For fcntl(), or without a @range for flock(). False if the range is invalid. */
bool lock_request_init(struct lock_request *request, pid_t pid, int command,
		       const struct flock *range);
/* If so, it says @how. */
bool held_lock_conflicts(const struct held_file *file, const struct lock_request *request,
			 char how[HOW_BYTES]);
