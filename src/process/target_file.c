#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <linux/openat2.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <ttop/base/file.h>
#include <ttop/base/memory.h>
#include <ttop/process/target_file.h>
#include <unistd.h>

#define LOCK_LIST_MAX (64 * MIB)

/* Reads a number and the one character that must follow it. */
static bool take_number(char **at, int base, char separator, uint64_t *number)
{
	char *end;

	*number = strtoull(*at, &end, base);
	if (end == *at || *end != separator)
		return false;
	*at = end + 1;
	return true;
}

static bool parse_mapping(char *at, struct mapping_record *record)
{
	uint64_t end, major, minor;

	*record = (struct mapping_record){ 0 };
	if (!take_number(&at, 16, '-', &record->start) || !take_number(&at, 16, ' ', &end) ||
	    strnlen(at, 5) < 5)
		return false;
	record->length = end - record->start;
	record->protection = (at[0] == 'r' ? PROT_READ : 0) | (at[1] == 'w' ? PROT_WRITE : 0) |
			     (at[2] == 'x' ? PROT_EXEC : 0);
	at += 5;
	if (!take_number(&at, 16, ' ', &record->file_offset) ||
	    !take_number(&at, 16, ':', &major) || !take_number(&at, 16, ' ', &minor))
		return false;
	record->device_major = (uint32_t)major;
	record->device_minor = (uint32_t)minor;
	record->inode = strtoull(at, &at, 10);
	record->path = at + strspn(at, " ");
	return end > record->start;
}

bool mapping_record_next(char **text, struct mapping_record *record)
{
	for (char *line; (line = strsep(text, "\n"));)
		if (parse_mapping(line, record))
			return true;
	return false;
}

static int close_and_return(int fd, int result)
{
	int cause = errno;

	file_close(&fd);
	errno = cause;
	return result;
}

int target_root_find(pid_t pid)
{
	char path[32];

	snprintf(path, sizeof(path), "/proc/%d/root", pid);
	return open(pid ? path : "/", O_PATH | O_DIRECTORY | O_CLOEXEC);
}

int target_file_find_below(int root, const char *path)
{
	struct open_how how = { .flags = O_PATH | O_CLOEXEC, .resolve = RESOLVE_IN_ROOT };

	return (int)syscall(SYS_openat2, root, path, &how, sizeof(how));
}

int target_file_find(pid_t pid, const char *path)
{
	if (!pid)
		return open(path, O_PATH | O_CLOEXEC);

	int root = target_root_find(pid);

	return root < 0 ? -1 : close_and_return(root, target_file_find_below(root, path));
}

/*
 * A line is "1: LEASE  ACTIVE    WRITE 4711 fe:00:1234 0 EOF". The device is ignored, since btrfs
 * and overlayfs report another one to stat(). A lease that is being broken needs no protection.
 */
static bool has_write_lease(const struct stat *status)
{
	struct buffer locks = { 0 };
	bool found = false;
	char inode[32];

	snprintf(inode, sizeof(inode), ":%ju ", (uintmax_t)status->st_ino);
	file_read(&locks, LOCK_LIST_MAX, "/proc/locks");
	for (char *rest = locks.data, *line; !found && (line = strsep(&rest, "\n"));)
		found = strstr(line, inode) && strstr(line, " ACTIVE ") && strstr(line, " WRITE ");
	buffer_free(&locks);
	return found;
}

int target_file_reopen(int found)
{
	struct stat status;
	char path[32];

	if (found < 0 || fstat(found, &status))
		return -1;
	if (!S_ISREG(status.st_mode) || has_write_lease(&status)) {
		errno = S_ISREG(status.st_mode) ? EWOULDBLOCK : ENOEXEC;
		return -1;
	}
	snprintf(path, sizeof(path), "/proc/self/fd/%d", found);
	return open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
}

int target_file_open(pid_t pid, const char *path)
{
	int found = target_file_find(pid, path);

	return close_and_return(found, target_file_reopen(found));
}

/* Closes @found. */
static int read_found(struct buffer *out, size_t limit, int found)
{
	int fd = close_and_return(found, target_file_reopen(found));
	struct stat status;

	if (fd < 0 || fstat(fd, &status))
		return close_and_return(fd, -1);
	if ((size_t)status.st_size > limit) {
		errno = EFBIG;
		return close_and_return(fd, -1);
	}
	buffer_clear(out);

	/* Files in /proc claim a size of 0, and reading some of them has effects. */
	char *bytes = buffer_reserve(out, status.st_size);
	ssize_t got = status.st_size ? read(fd, bytes, status.st_size) : 0;

	out->length = MAX(got, 0);
	buffer_text(out);
	return close_and_return(fd, got < 0 ? -1 : 0);
}

int target_file_read(struct buffer *out, size_t limit, pid_t pid, const char *path)
{
	return read_found(out, limit, target_file_find(pid, path));
}

int target_file_read_below(struct buffer *out, size_t limit, int root, const char *path)
{
	return read_found(out, limit, target_file_find_below(root, path));
}

static bool leads_to(const char *path, const struct stat *wanted)
{
	struct stat status;

	return !stat(path, &status) && status.st_dev == wanted->st_dev &&
	       status.st_ino == wanted->st_ino;
}

static char *plainest_path(pid_t pid, const char *path, const struct stat *wanted)
{
	if (leads_to(path, wanted))
		return xstrdup(path);

	char *rooted = xasprintf("/proc/%d/root%s", pid, path);

	if (leads_to(rooted, wanted))
		return rooted;
	free(rooted);
	return NULL;
}

char *target_file_path(pid_t pid, const char *path)
{
	int found = target_file_find(pid, path);
	struct stat status;
	char *best = found < 0 || fstat(found, &status) ? NULL : plainest_path(pid, path, &status);

	file_close(&found);
	return best;
}

char *target_mapping_path(pid_t pid, const struct mapping_record *record)
{
	char *link = xasprintf("/proc/%d/map_files/%" PRIx64 "-%" PRIx64, pid, record->start,
			       record->start + record->length);
	struct stat status;
	/* Following the link takes CAP_SYS_ADMIN. */
	bool may_follow = !stat(link, &status);
	char *best = may_follow ? plainest_path(pid, record->path, &status) :
				  target_file_path(pid, record->path);

	if (!best && may_follow)
		return link;
	free(link);
	return best;
}
