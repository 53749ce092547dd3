#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/capability.h>
#include <linux/magic.h>
#include <linux/posix_acl.h>
#include <linux/posix_acl_xattr.h>
#include <stdio.h>
#include <sys/vfs.h>
#include <sys/xattr.h>
#include <ttop/base/file.h>
#include <unistd.h>

#include "path_walk.h"

#define MAX_LINKS 40
#define MAX_ACL_ENTRIES 256

struct acl {
	struct posix_acl_xattr_header header;
	struct posix_acl_xattr_entry entries[MAX_ACL_ENTRIES];
};

static bool in_group(const struct credentials *credentials, gid_t gid)
{
	for (uint32_t i = 0; i < MIN(credentials->group_count, CREDENTIALS_MAX_GROUPS); i++)
		if (credentials->groups[i] == gid)
			return true;
	return credentials->fsgid == gid;
}

/* For anyone but the owner. With an ACL, the mode's group bits are its mask. */
static bool acl_allows(const struct acl *acl, size_t count, const struct stat *status,
		       const struct credentials *credentials, int wanted)
{
	bool in_any_group = false, group_allows = false;
	int mask = (int)(status->st_mode >> 3);

	for (const struct posix_acl_xattr_entry *entry = acl->entries; entry < acl->entries + count;
	     entry++) {
		bool allows = (entry->e_perm & mask & wanted) == wanted;

		if (entry->e_tag == ACL_USER && entry->e_id == credentials->fsuid)
			return allows;
		if ((entry->e_tag == ACL_GROUP_OBJ && in_group(credentials, status->st_gid)) ||
		    (entry->e_tag == ACL_GROUP && in_group(credentials, entry->e_id))) {
			in_any_group = true;
			group_allows |= allows;
		}
	}
	return in_any_group ? group_allows : ((int)status->st_mode & wanted) == wanted;
}

static bool capabilities_allow(const struct stat *status, uint64_t capabilities, int wanted)
{
	bool is_directory = S_ISDIR(status->st_mode);

	if (capabilities >> CAP_DAC_READ_SEARCH & 1 &&
	    (is_directory ? !(wanted & W_OK) : wanted == R_OK))
		return true;
	return capabilities >> CAP_DAC_OVERRIDE & 1 &&
	       (is_directory || !(wanted & X_OK) || status->st_mode & 0111);
}

bool access_is_allowed(int fd, const struct credentials *credentials, int wanted, bool *has_acl)
{
	struct stat status;
	struct acl acl;
	char path[32];

	*has_acl = false;
	if (!credentials)
		return true;
	snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);

	ssize_t size = getxattr(path, "system.posix_acl_access", &acl, sizeof(acl));

	*has_acl = size > (ssize_t)sizeof(acl.header);
	if (fstat(fd, &status) || capabilities_allow(&status, credentials->capabilities, wanted))
		return true;
	if (status.st_uid == credentials->fsuid)
		return ((int)(status.st_mode >> 6) & wanted) == wanted;
	if (*has_acl && status.st_mode & 070)
		return acl_allows(&acl, (size - sizeof(acl.header)) / sizeof(acl.entries[0]),
				  &status, credentials, wanted);
	return ((int)(status.st_mode >> (in_group(credentials, status.st_gid) ? 3 : 0)) & wanted) ==
	       wanted;
}

static void move_to(struct path_walk *walk, int fd)
{
	file_close(&walk->directory_fd);
	walk->directory_fd = walk->fd;
	walk->fd = fd;
}

static void return_to_root(struct path_walk *walk)
{
	move_to(walk, fcntl(walk->root_fd, F_DUPFD_CLOEXEC, 0));
	buffer_clear(&walk->path);
}

static void drop_last_component(struct path_walk *walk)
{
	const char *path = buffer_text(&walk->path);

	walk->path.length = walk->path.length ? (size_t)(path_basename(path) - path) - 1 : 0;
}

static void read_link(struct path_walk *walk, int fd, const char *name)
{
	struct buffer *target = &walk->link_target;
	struct statfs system;

	buffer_clear(target);
	if ((!strcmp(name, "self") || !strcmp(name, "thread-self")) && !fstatfs(fd, &system) &&
	    system.f_type == PROC_SUPER_MAGIC) {
		buffer_printf(target, "%d", walk->pid);
		return;
	}

	ssize_t length = readlinkat(fd, "", buffer_reserve(target, PATH_MAX), PATH_MAX);

	target->length = MAX(length, 0);
}

static bool is_protected_link(const struct path_walk *walk, const struct stat *link)
{
	struct stat directory;
	long protects = 0;

	if (!walk->credentials || !walk->at_last || link->st_uid == walk->credentials->fsuid ||
	    fstat(walk->fd, &directory) || link->st_uid == directory.st_uid ||
	    (directory.st_mode & (S_ISVTX | S_IWOTH)) != (S_ISVTX | S_IWOTH))
		return false;
	file_read_number("/proc/sys/fs/protected_symlinks", &protects);
	return protects;
}

/* Steps into @name. If that is a link to follow, stays where it is, and sets @is_link. */
static enum walk_end step(struct path_walk *walk, const char *name, bool follows, bool *is_link)
{
	struct stat status;
	bool has_acl;

	if (fstat(walk->fd, &status) || !S_ISDIR(status.st_mode))
		return WALK_NOT_DIRECTORY;
	if (!access_is_allowed(walk->fd, walk->credentials, X_OK, &has_acl))
		return WALK_NOT_SEARCHABLE;
	if (!strcmp(name, ".") || (!strcmp(name, "..") && !walk->path.length))
		return WALK_FOUND;

	int fd = openat(walk->fd, name, O_PATH | O_NOFOLLOW | O_CLOEXEC);

	walk->cause = errno;
	if (!strcmp(name, ".."))
		drop_last_component(walk);
	else
		buffer_printf(&walk->path, "/%s", name);
	if (fd < 0)
		return walk->cause == ENOENT ? WALK_MISSING : WALK_FAILED;
	if (!walk->may_enter(walk->context, fd)) {
		close(fd);
		walk->cause = EREMOTE;
		return WALK_FAILED;
	}
	*is_link = follows && !fstat(fd, &status) && S_ISLNK(status.st_mode);
	if (!*is_link) {
		move_to(walk, fd);
		return WALK_FOUND;
	}
	read_link(walk, fd, name);
	close(fd);
	buffer_clear(&walk->link);
	buffer_add_text(&walk->link, buffer_text(&walk->path));
	drop_last_component(walk);
	return is_protected_link(walk, &status) ? WALK_PROTECTED_LINK : WALK_FOUND;
}

void path_walk(struct path_walk *walk, const char *path)
{
	char *whole = xstrdup(path);
	const char *rest = whole;
	size_t after_link = 0; /* how much of the rest is not the latest link's target */
	int links = 0;

	walk->fd = walk->directory_fd = -1;
	walk->end = walk->may_enter(walk->context, walk->root_fd) ? WALK_FOUND : WALK_FAILED;
	return_to_root(walk);
	while (walk->end == WALK_FOUND && *(rest += strspn(rest, "/"))) {
		char *name = xstrndup(rest, strcspn(rest, "/"));
		bool is_link = false;

		if (strlen(rest) <= after_link)
			buffer_clear(&walk->link);
		rest += strlen(name);
		walk->at_last = !rest[strspn(rest, "/")];
		walk->end = step(walk, name, *rest || walk->follows_last, &is_link);
		free(name);
		if (!is_link)
			continue;
		if (++links > MAX_LINKS)
			walk->end = WALK_LOOP;

		char *next = xasprintf("%s%s", buffer_text(&walk->link_target), rest);

		after_link = strlen(rest);
		free(whole);
		rest = whole = next;
		if (*rest == '/')
			return_to_root(walk);
	}
	free(whole);
	if (!walk->path.length)
		buffer_add_char(&walk->path, '/');
	buffer_text(&walk->path);
}

void path_walk_free(struct path_walk *walk)
{
	file_close(&walk->fd);
	file_close(&walk->directory_fd);
	buffer_free(&walk->path);
	buffer_free(&walk->link);
	buffer_free(&walk->link_target);
}
