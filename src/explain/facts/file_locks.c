#include "file_locks.h"

#include <stdio.h>
#include <sys/file.h>
#include <ttop/base/text.h>

bool lock_request_init(struct lock_request *request, pid_t pid, int command,
		       const struct flock *range)
{
	if (!range) {
		*request = (struct lock_request){ "FLOCK", command & LOCK_EX, .end = INT64_MAX };
		return true;
	}
	*request = (struct lock_request){ "POSIX OFDLCK", range->l_type == F_WRLCK, 0, INT64_MAX,
					  command < F_OFD_GETLK ? pid : 0 };
	if (range->l_whence != SEEK_SET || range->l_len < 0)
		return true;
	request->start = range->l_start;
	return !range->l_len ||
	       !__builtin_add_overflow(range->l_start, range->l_len - 1, &request->end);
}

/* A line is "1: POSIX  ADVISORY  WRITE 359 00:13:11691 0 EOF". */
static bool conflicts(const struct lock_request *request, const struct held_file *file,
		      const char *line, char how[HOW_BYTES])
{
	char kind[16], state[16], access[16], first[24], last[24];

	if (sscanf(line, "%*s %15s %15s %15s %*s %*s %23s %23s", kind, state, access, first,
		   last) != 5 ||
	    !matches_any(kind, request->kinds))
		return false;

	int64_t start = strtoll(first, NULL, 10);
	int64_t end = strcmp(last, "EOF") ? strtoll(last, NULL, 10) : INT64_MAX;
	const char *sort = strcmp(access, "WRITE") ? "a shared" : "an exclusive";

	if (matches_any(kind, "LEASE DELEG"))
		return snprintf(how, HOW_BYTES, "holds a lease on it");
	if ((!request->exclusive && strcmp(access, "WRITE") != 0) || start > request->end ||
	    end < request->start)
		return false;
	if (!strcmp(kind, "FLOCK"))
		return snprintf(how, HOW_BYTES, "holds %s flock", sort);
	/* A process's POSIX locks never conflict with each other. */
	if (!strcmp(kind, "POSIX") && file->pid == request->posix_owner)
		return false;

	int length = snprintf(how, HOW_BYTES, "holds %s %s lock", sort,
			      strcmp(kind, "POSIX") ? "OFD" : "POSIX");

	if (start || end != INT64_MAX)
		snprintf(how + length, HOW_BYTES - length, " on bytes %s to %s", first, last);
	return true;
}

bool held_lock_conflicts(const struct held_file *file, const struct lock_request *request,
			 char how[HOW_BYTES])
{
	struct buffer info = { 0 };
	bool found = false;

	held_file_info(file, &info);
	for (char *rest = info.data, *line; !found && (line = strsep(&rest, "\n"));)
		found = starts_with(line, "lock:") && conflicts(request, file, line + 5, how);
	buffer_free(&info);
	return found;
}
