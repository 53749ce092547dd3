#include "cgroups.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>
#include <ttop/base/file.h>
#include <ttop/kernel/proc.h>
#include <unistd.h>

#define MAX_REMEMBERED 16384
#define FILEID_KERNFS 0xfe

void cgroups_free(struct cgroups *cgroups)
{
	map_for_each(entry, &cgroups->paths)
		shared_put(entry->value);
	map_free(&cgroups->paths, NULL);
}

void cgroups_note(struct cgroups *cgroups, uint64_t id, const char *path, size_t length)
{
	if (cgroups->paths.count == MAX_REMEMBERED)
		cgroups_free(cgroups);
	shared_put(map_put(&cgroups->paths, id, (void *)string_alloc(path, length)));
}

static size_t read_path(int fd, char path[PATH_MAX])
{
	char link[32];

	snprintf(link, sizeof(link), "/proc/self/fd/%d", fd);

	ssize_t length = readlink(link, path, PATH_MAX - 1);

	path[MAX(length, 0)] = '\0';
	return MAX(length, 0);
}

/* A cgroup's id is also the file handle of its directory. */
static void look_up(struct cgroups *cgroups, const char *mount, uint64_t id)
{
	union {
		struct file_handle handle;
		char room[sizeof(struct file_handle) + sizeof(id)];
	} as = { .handle = { .handle_bytes = sizeof(id), .handle_type = FILEID_KERNFS } };
	char path[PATH_MAX];

	memcpy(as.room + offsetof(struct file_handle, f_handle), &id, sizeof(id));

	int mount_fd = open(mount, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	int fd = open_by_handle_at(mount_fd, &as.handle, O_PATH | O_CLOEXEC);
	size_t skipped = read_path(mount_fd, path), length = read_path(fd, path);
	struct stat status;

	/* What lies outside a namespace's own mount gets the path of that mount. */
	if (length >= skipped && skipped &&
	    !fstatat(mount_fd, path + MIN(skipped + 1, length), &status, AT_EMPTY_PATH) &&
	    status.st_ino == id)
		cgroups_note(cgroups, id, length > skipped ? path + skipped : "/",
			     MAX(length - skipped, 1));
	file_close(&fd);
	file_close(&mount_fd);
}

const struct string *cgroups_path(struct cgroups *cgroups, uint64_t id)
{
	const char *mount;

	if (!map_get(&cgroups->paths, id) && (mount = cgroup_mount_point()))
		look_up(cgroups, mount, id);
	return map_get(&cgroups->paths, id);
}
