/* Finding tracefs, or mounting it privately. */
#include "tracefs_private.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/magic.h>
#include <linux/mount.h>
#include <mntent.h>
#include <sys/syscall.h>
#include <sys/vfs.h>
#include <ttop/base/file.h>
#include <unistd.h>

/* -1 with ENOENT unless tracefs is mounted at @path. */
static int open_mount(const char *path)
{
	int fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	struct statfs about;

	if (fd >= 0 && (fstatfs(fd, &about) || about.f_type != TRACEFS_MAGIC)) {
		file_close(&fd);
		errno = ENOENT;
	}
	return fd;
}

/* Only listed mounts are tried, since a lookup of debugfs/tracing would automount tracefs there. */
static int open_listed_mount(bool writable)
{
	FILE *mounts = setmntent("/proc/self/mounts", "re");
	char line[2 * PATH_MAX];
	struct mntent mount;
	int fd = -1;

	while (fd < 0 && mounts && getmntent_r(mounts, &mount, line, sizeof(line)))
		if (!strcmp(mount.mnt_type, "tracefs") && !(writable && hasmntopt(&mount, "ro")))
			fd = open_mount(mount.mnt_dir);
	if (mounts)
		endmntent(mounts);
	return fd;
}

/* The mount is in no namespace, and ends with its last descriptor. */
static int open_detached_mount(void)
{
	int context = (int)syscall(SYS_fsopen, "tracefs", FSOPEN_CLOEXEC), fd = -1;

	if (context >= 0 && !syscall(SYS_fsconfig, context, FSCONFIG_CMD_CREATE, NULL, NULL, 0))
		fd = (int)syscall(SYS_fsmount, context, FSMOUNT_CLOEXEC, 0);

	int cause = errno;

	file_close(&context);
	errno = cause;
	return fd;
}

struct tracing *tracing_open(struct error *err)
{
	int root = open_listed_mount(true);

	if (root < 0)
		root = open_detached_mount();

	int cause = errno;

	if (root < 0)
		root = open_listed_mount(false);
	if (root < 0) {
		if (cause == ENODEV)
			error_set(err, "this kernel has no tracefs. It needs CONFIG_FTRACE.");
		else if (cause == ENOSYS)
			error_set(err, "tracefs is not mounted, and ttop cannot mount it privately "
				       "here. Run: mount -t tracefs tracefs /sys/kernel/tracing");
		else
			tracing_explain(err, cause, "open tracefs");
		errno = cause;
		return NULL;
	}

	struct tracing *tracing = xnew(struct tracing);

	tracing->root = root;
	tracing->identity_fd = -1;
	pthread_mutex_init(&tracing->lock, NULL);
	return tracing;
}

void tracing_close(struct tracing *tracing)
{
	if (!tracing)
		return;
	cleanup_finish(tracing);
	close(tracing->root);
	pthread_mutex_destroy(&tracing->lock);
	free(tracing);
}

int tracing_check(enum tracing_feature feature, struct error *err)
{
	struct tracing *tracing = tracing_open(err);
	int result = tracing ? tracing_require(tracing, feature, err) : -1;

	tracing_close(tracing);
	return result;
}
