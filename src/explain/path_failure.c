/* Puts into words what stands in the way of a path now. */
#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <linux/capability.h>
#include <pwd.h>
#include <stdio.h>
#include <sys/statvfs.h>
#include <ttop/base/errnos.h>
#include <ttop/base/escape.h>
#include <ttop/base/file.h>
#include <ttop/explain/path_failure.h>
#include <unistd.h>

#include "facts/path_walk.h"

struct inquiry {
	const struct path_failure *failure;
	const struct credentials *credentials; /* NULL if unknown */
	int root_fd;
	pid_t tid; /* a thread of the process that still runs */
	bool is_alive, shares_root;
	struct buffer *out;
};

static void add_owner(struct inquiry *inquiry, const struct stat *status)
{
	struct passwd user_entry, *user = NULL;
	struct group group_entry, *group = NULL;
	char user_room[4 * KIB], group_room[16 * KIB];

	/* This machine's names would mislead about another root's files. */
	if (inquiry->shares_root) {
		getpwuid_r(status->st_uid, &user_entry, user_room, sizeof(user_room), &user);
		getgrgid_r(status->st_gid, &group_entry, group_room, sizeof(group_room), &group);
	}
	if (user && group)
		buffer_printf(inquiry->out, " %s:%s", user->pw_name, group->gr_name);
	else
		buffer_printf(inquiry->out, " %u:%u", status->st_uid, status->st_gid);
}

/* "/srv is drwxr-x--- root:root" */
static void describe(struct inquiry *inquiry, const char *path, size_t length, int fd)
{
	struct stat status = { 0 };
	char mode[] = "?rwxrwxrwx";

	fstat(fd, &status);
	mode[0] = "?pc?d?b?-?l?s???"[status.st_mode >> 12 & 15];
	for (int bit = 0; bit < 9; bit++)
		if (!(status.st_mode & 0400 >> bit))
			mode[bit + 1] = '-';
	if (status.st_mode & S_ISVTX)
		mode[9] = mode[9] == 'x' ? 't' : 'T';
	escape_text(inquiry->out, path, length);
	buffer_printf(inquiry->out, " is %s", mode);
	add_owner(inquiry, &status);
}

static size_t directory_length(const char *path)
{
	return MAX((size_t)(path_basename(path) - path), 2) - 1;
}

/* Says so and returns true if the task may not use @fd, which is the first @length of @path. */
static bool is_denied(struct inquiry *inquiry, const char *path, size_t length, int fd, int wanted,
		      const char *verb)
{
	bool has_acl;

	if (access_is_allowed(fd, inquiry->credentials, wanted, &has_acl))
		return false;
	describe(inquiry, path, length, fd);
	buffer_printf(inquiry->out, "%s, and uid %u may not %s it", has_acl ? " with an ACL" : "",
		      inquiry->failure->credentials.fsuid, verb);
	return true;
}

static bool tell(struct inquiry *inquiry, const char *path, const char *finding)
{
	escape_c_string(inquiry->out, path);
	buffer_printf(inquiry->out, " %s", finding);
	return true;
}

static bool mount_forbids(struct inquiry *inquiry, const struct path_use *use, const char *path,
			  int fd)
{
	bool writes = use->access & W_OK || use->creates || use->removes;
	int error = inquiry->failure->error;
	struct statvfs mount;

	if (fstatvfs(fd, &mount))
		return false;
	if (mount.f_flag & ST_RDONLY && error == EROFS)
		return tell(inquiry, path, "is on a read-only mount");
	if (mount.f_flag & ST_NOEXEC && use->executes && error == EACCES)
		return tell(inquiry, path, "is on a mount with noexec");
	if (writes && error == ENOSPC && mount.f_files && !mount.f_favail)
		return tell(inquiry, path, "is on a full file system: no inodes are free");
	if (writes && error == ENOSPC && mount.f_blocks && !mount.f_bavail)
		return tell(inquiry, path, "is on a full file system: no blocks are free");
	return false;
}

static bool is_sticky_against(struct inquiry *inquiry, const struct path_walk *walk)
{
	const struct credentials *ids = inquiry->credentials;
	struct stat file, directory;

	if (!ids || fstat(walk->fd, &file) || fstat(walk->directory_fd, &directory) ||
	    !(directory.st_mode & S_ISVTX) || file.st_uid == ids->fsuid ||
	    directory.st_uid == ids->fsuid || ids->capabilities >> CAP_FOWNER & 1)
		return false;
	describe(inquiry, walk->path.data, directory_length(walk->path.data), walk->directory_fd);
	buffer_printf(inquiry->out, ", and uid %u may remove only its own files there", ids->fsuid);
	return true;
}

static bool access_forbids(struct inquiry *inquiry, const struct path_use *use,
			   const struct path_walk *walk)
{
	const char *path = walk->path.data;
	size_t length = walk->path.length;
	struct statx status;

	if (statx(walk->fd, "", AT_EMPTY_PATH, STATX_TYPE, &status))
		return false;
	if ((use->access & W_OK || use->removes) && status.stx_attributes & STATX_ATTR_IMMUTABLE)
		return tell(inquiry, path, "is immutable (chattr +i)");
	if (use->executes && !S_ISREG(status.stx_mode))
		return tell(inquiry, path, "is no regular file, so it cannot be executed");
	if (use->removes)
		return is_denied(inquiry, path, directory_length(path), walk->directory_fd, W_OK,
				 "write to") ||
		       is_sticky_against(inquiry, walk);
	return (use->access & R_OK && is_denied(inquiry, path, length, walk->fd, R_OK, "read")) ||
	       (use->access & W_OK &&
		is_denied(inquiry, path, length, walk->fd, W_OK, "write to")) ||
	       (use->access & X_OK && is_denied(inquiry, path, length, walk->fd, X_OK,
						S_ISDIR(status.stx_mode) ? "search" : "execute"));
}

/* The program that a script or a 64-bit executable names to run it; the caller frees it. */
static char *interpreter_of(const struct buffer *start)
{
	Elf64_Ehdr file;
	Elf64_Phdr segment;

	if (!strncmp(start->data, "#!", 2)) {
		const char *name = start->data + 2 + strspn(start->data + 2, " \t");

		return xstrndup(name, strcspn(name, " \t\n"));
	}
	if (start->length < sizeof(file) || memcmp(start->data, ELFMAG "\2", SELFMAG + 1))
		return NULL;
	memcpy(&file, start->data, sizeof(file));
	for (size_t i = 0, at = file.e_phoff;
	     i < file.e_phnum && at <= start->length - sizeof(segment);
	     i++, at += sizeof(segment)) {
		memcpy(&segment, start->data + at, sizeof(segment));
		if (segment.p_type == PT_INTERP && segment.p_offset < start->length)
			return xstrdup(start->data + segment.p_offset);
	}
	return NULL;
}

static bool lacks_interpreter(struct inquiry *inquiry, const struct path_walk *program)
{
	struct path_walk walk = { inquiry->root_fd, inquiry->tid, .follows_last = true };
	struct buffer start = { 0 };
	struct stat status;

	if (fstat(program->fd, &status) || !S_ISREG(status.st_mode))
		return false;
	file_read(&start, MIN((size_t)status.st_size, 4 * KIB), "/proc/self/fd/%d", program->fd);

	char *interpreter = interpreter_of(&start);

	path_walk(&walk, interpreter && *interpreter == '/' ? interpreter : "/");

	bool lacks = interpreter && walk.end == WALK_MISSING;

	if (lacks) {
		tell(inquiry, program->path.data, "exists, but its interpreter ");
		tell(inquiry, interpreter, "does not");
	}
	path_walk_free(&walk);
	buffer_free(&start);
	free(interpreter);
	return lacks;
}

static bool explain_existing(struct inquiry *inquiry, const struct path_use *use,
			     const struct path_walk *walk)
{
	int error = inquiry->failure->error;

	if (error == EACCES || error == EPERM)
		return mount_forbids(inquiry, use, walk->path.data, walk->fd) ||
		       access_forbids(inquiry, use, walk);
	if (error == EROFS || error == ENOSPC)
		return mount_forbids(inquiry, use, walk->path.data, walk->fd);
	if (error == ENOENT)
		return use->executes && lacks_interpreter(inquiry, walk);
	if (!use->creates && inquiry->failure->uses[1].path)
		return false;
	describe(inquiry, walk->path.data, walk->path.length, walk->fd);
	return true;
}

static bool explain_missing(struct inquiry *inquiry, const struct path_use *use,
			    struct path_walk *walk)
{
	const char *path = walk->path.data;

	if (use->creates && walk->at_last)
		return mount_forbids(inquiry, use, path, walk->fd) ||
		       is_denied(inquiry, path, directory_length(path), walk->fd, W_OK, "write to");
	if (walk->link.length) {
		tell(inquiry, buffer_text(&walk->link), "is a dangling link to ");
		escape_c_string(inquiry->out, buffer_text(&walk->link_target));
		buffer_add_text(inquiry->out, ": ");
	}
	return tell(inquiry, path, "does not exist");
}

static bool explain_use(struct inquiry *inquiry, const struct path_use *use)
{
	struct path_walk walk = { inquiry->root_fd, inquiry->tid, inquiry->credentials,
				  use->follows_last };
	bool found;

	path_walk(&walk, use->path);

	const char *path = buffer_text(&walk.path);

	if (walk.end == WALK_FOUND) {
		found = explain_existing(inquiry, use, &walk);
	} else if (walk.end == WALK_MISSING) {
		found = explain_missing(inquiry, use, &walk);
	} else if (walk.end == WALK_NOT_SEARCHABLE) {
		found = is_denied(inquiry, path, walk.path.length, walk.fd, X_OK, "search");
	} else if (walk.end == WALK_NOT_DIRECTORY) {
		found = tell(inquiry, path, "is not a directory");
	} else if (walk.end == WALK_LOOP) {
		found = tell(inquiry, buffer_text(&walk.link), "is one of a loop of links");
	} else {
		found = tell(inquiry, path, "cannot be looked at: ");
		buffer_add_text(inquiry->out, errno_text(walk.cause));
	}
	path_walk_free(&walk);
	return found;
}

static void explain_allowed(struct inquiry *inquiry)
{
	const struct path_failure *failure = inquiry->failure;
	struct buffer label = { 0 };

	if (failure->error != EACCES && failure->error != EPERM) {
		buffer_add_text(inquiry->out,
				failure->error == ENOENT && !failure->uses[0].creates ?
					"the path exists" :
					"nothing about the path explains it");
		return;
	}
	if (!inquiry->credentials) {
		buffer_add_text(inquiry->out, "the path exists, but the task's ids are unknown");
		return;
	}
	buffer_printf(inquiry->out, "mode bits and ACLs allow uid %u this",
		      inquiry->credentials->fsuid);
	if (inquiry->is_alive &&
	    file_read(&label, 256, "/proc/%d/attr/apparmor/current", inquiry->tid))
		file_read(&label, 256, "/proc/%d/attr/current", inquiry->tid);
	label.length = strcspn(buffer_text(&label), "\n");
	if (label.length) {
		buffer_add_text(inquiry->out, "; its security label is ");
		escape_text(inquiry->out, label.data, label.length);
	} else {
		buffer_add_text(inquiry->out, inquiry->is_alive ? "; it has no security label" :
								  "; a security module may not");
	}
	buffer_free(&label);
}

static bool is_same_file(const char *entry, pid_t tid, const char *own)
{
	struct stat theirs, ours;
	char path[64];

	snprintf(path, sizeof(path), "/proc/%d/%s", tid, entry);
	return stat(path, &theirs) || stat(own, &ours) ||
	       (theirs.st_dev == ours.st_dev && theirs.st_ino == ours.st_ino);
}

static void open_root(struct inquiry *inquiry)
{
	const struct path_failure *failure = inquiry->failure;
	char path[64];

	inquiry->tid = proc_live_thread(failure->pid, failure->tid);
	snprintf(path, sizeof(path), "/proc/%d/root", inquiry->tid);
	if (proc_lives_since(failure->pid, failure->time_ns))
		inquiry->root_fd = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
	inquiry->is_alive = inquiry->root_fd >= 0;
	inquiry->shares_root = !inquiry->is_alive || is_same_file("root", inquiry->tid, "/");
	if (!inquiry->is_alive && !failure->in_container)
		inquiry->root_fd = open("/", O_PATH | O_DIRECTORY | O_CLOEXEC);
}

void path_failure_explain(const struct path_failure *failure, struct buffer *out)
{
	struct credentials credentials = failure->credentials;
	struct inquiry inquiry = { failure, failure->has_credentials ? &credentials : NULL, -1,
				   .out = out };
	bool found = false, looked = false;

	open_root(&inquiry);
	if (inquiry.root_fd < 0) {
		buffer_add_text(out, "the process is gone, and with it the way into its container");
		return;
	}
	/* Capabilities in another user namespace are void on most files. */
	if (inquiry.is_alive && !is_same_file("ns/user", inquiry.tid, "/proc/self/ns/user"))
		credentials.capabilities = 0;
	for (size_t i = 0; i < ARRAY_SIZE(failure->uses) && !found; i++) {
		looked |= failure->uses[i].path != NULL;
		found = failure->uses[i].path && explain_use(&inquiry, &failure->uses[i]);
	}
	if (looked && !found)
		explain_allowed(&inquiry);
	if (looked && !inquiry.is_alive)
		buffer_add_text(out, " (in ttop's mounts: the process is gone)");
	close(inquiry.root_fd);
}
