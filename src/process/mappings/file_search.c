#include "file_search.h"
#include "remote.h"
#include <fcntl.h>
#include <inttypes.h>
#include <linux/magic.h>
#include <stdio.h>
#include <sys/sysmacros.h>
#include <sys/vfs.h>
#include <ttop/base/file.h>
#include <ttop/base/memory.h>
#include <ttop/base/units.h>
#include <ttop/kernel/proc.h>

/* It owns all its data, since a thread that hangs is left behind with it. */
struct search {
	struct ancestry ancestry;
	struct mapping_record record;
	bool to_read;
	struct found_file found;
	char path[];
};

/* A new file often gets the inode number of one that was just deleted. */
static bool has_generation(int fd, uint64_t generation)
{
	union {
		struct file_handle head;
		char room[sizeof(struct file_handle) + MAX_HANDLE_SZ];
	} handle = { .head.handle_bytes = MAX_HANDLE_SZ };
	uint32_t last;
	int mount;

	/* On ext4 and XFS a handle ends with the generation. */
	if (!generation || name_to_handle_at(fd, "", &handle.head, &mount, AT_EMPTY_PATH))
		return true;
	memcpy(&last, handle.head.f_handle + handle.head.handle_bytes - sizeof(last), sizeof(last));
	return last == (uint32_t)generation;
}

static bool is_mapped_inode(int fd, const struct stat *status, const struct mapping_record *record)
{
	struct statfs filesystem;

	/* overlayfs may mark the inode's high bits. It and btrfs give another device to stat(). */
	if ((uint32_t)status->st_ino != (uint32_t)record->inode || fstatfs(fd, &filesystem))
		return false;
	if (filesystem.f_type == OVERLAYFS_SUPER_MAGIC)
		return true;
	if (status->st_ino != record->inode ||
	    (filesystem.f_type != BTRFS_SUPER_MAGIC &&
	     status->st_dev != makedev(record->device_major, record->device_minor)))
		return false;
	return (filesystem.f_type != EXT4_SUPER_MAGIC && filesystem.f_type != XFS_SUPER_MAGIC) ||
	       has_generation(fd, record->inode_generation);
}

static bool is_after_mapping(struct timespec time, const struct mapping_record *record)
{
	uint64_t then = (uint64_t)time.tv_sec * NS_PER_S + time.tv_nsec;
	uint64_t now = wall_ns(), age = monotonic_ns() - record->time_ns;

	return record->time_ns && then <= now && now - then < age;
}

/*
 * Takes over @fd. A program that has ended can be overwritten before its mapping's record is read,
 * and after cp -p only the ctime shows that.
 */
static bool try_file(struct search *search, int fd, bool is_still_mapped)
{
	const struct mapping_record *record = &search->record;
	struct stat *status = &search->found.status;

	if (fd >= 0 &&
	    (fstat(fd, status) || !S_ISREG(status->st_mode) ||
	     !is_mapped_inode(fd, status, record) || is_after_mapping(status->st_mtim, record) ||
	     (!is_still_mapped && is_after_mapping(status->st_ctim, record))))
		file_close(&fd);
	search->found.fd = fd;
	return fd >= 0;
}

static bool try_process(struct search *search, pid_t pid)
{
	const struct mapping_record *record = &search->record;
	char link[80];

	snprintf(link, sizeof(link), "/proc/%d/map_files/%" PRIx64 "-%" PRIx64, pid, record->start,
		 record->start + record->length);
	if (try_file(search, target_file_find(0, link), true))
		return true;
	/* Without the privilege for map_files, this still reaches a deleted program. */
	snprintf(link, sizeof(link), "/proc/%d/exe", pid);
	return try_file(search, target_file_find(0, link), true) ||
	       try_file(search, target_file_find(pid, search->path), false);
}

static bool try_everywhere(struct search *search)
{
	const pid_t *pids = search->ancestry.pids;

	if (try_process(search, pids[0]))
		return true;

	pid_t thread = proc_live_thread(pids[0], pids[0]);

	if (thread && thread != pids[0] && try_process(search, thread))
		return true;
	for (size_t i = 1; i < ARRAY_SIZE(search->ancestry.pids) && pids[i]; i++)
		if (try_file(search, target_file_find(pids[i], search->path), false))
			return true;
	return try_file(search, target_file_find(0, search->path), false);
}

static void run_search(void *context)
{
	struct search *search = context;
	struct found_file *found = &search->found;

	if (found->fd < 0 && try_everywhere(search))
		found->is_remote =
			device_may_be_remote(found->status.st_dev) && file_is_remote(found->fd);
	if (found->fd >= 0 && search->to_read) {
		int readable = target_file_reopen(found->fd);

		file_close(&found->fd);
		found->fd = readable;
	}
}

static void discard_search(void *context)
{
	remote_close(&((struct search *)context)->found.fd);
	free(context);
}

static bool finish_search(struct search *search, dev_t device, bool may_hang,
			  struct found_file *out)
{
	out->fd = -1;
	if (!may_hang)
		run_search(search);
	else if (!remote_call(device, run_search, discard_search, search))
		return false;
	*out = search->found;
	free(search);
	return true;
}

bool file_search(const struct ancestry *ancestry, const struct mapping_record *record, bool to_read,
		 struct found_file *out)
{
	dev_t device = makedev(record->device_major, record->device_minor);
	size_t path_size = strlen(record->path) + 1;
	struct search *search = xmalloc(sizeof(*search) + path_size);

	*search = (struct search){ *ancestry, *record, to_read, { .fd = -1 } };
	search->record.path = memcpy(search->path, record->path, path_size);
	return finish_search(search, device, device_may_be_remote(device), out);
}

bool found_file_reopen(struct found_file *file)
{
	struct search *search = xnew(struct search);

	*search = (struct search){ .to_read = true, .found = *file };
	return finish_search(search, file->status.st_dev, file->is_remote, file);
}
