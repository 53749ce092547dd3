/* A file system without blocks or inodes, and quotas. */
#include <errno.h>
#include <fnmatch.h>
#include <inttypes.h>
#include <limits.h>
#include <linux/quota.h>
#include <sys/statvfs.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "rules.h"
#include "src/explain/facts/holders.h"
#include "src/explain/facts/path_use.h"

#define GROWING_CALLS                                                                       \
	"write* pwrite* sendfile* splice copy_file_range fallocate ftruncate* fsync close " \
	"fdatasync fsetxattr setxattr* lsetxattr"

/* A program often removes its files and directories after a failure. The rest tells the mount. */
static bool reached_file_system(const struct path_walk *walk)
{
	return walk->fd >= 0 && (walk->end == WALK_FOUND || walk->end == WALK_MISSING);
}

static bool walk_to_file_system(struct inquiry *inquiry, struct path_walk *walk)
{
	struct statx status;

	if (call_is(inquiry, "rename* link* symlink*"))
		return walk_call_path(inquiry, NEW_PATH, walk) && reached_file_system(walk);
	if (call_is(inquiry, "open* creat mk* bind"))
		return walk_call_path(inquiry, FIRST_PATH, walk) && reached_file_system(walk);
	walk_call_file(inquiry, walk);
	return call_is(inquiry, GROWING_CALLS) && reached_file_system(walk) &&
	       !status_of(walk->fd, NULL, &status) &&
	       (S_ISREG(status.stx_mode) || S_ISDIR(status.stx_mode));
}

struct deleted_file {
	struct statx neighbour; /* any file of the same file system */
	uint64_t bytes;
	pid_t pid;
	char name[PATH_MAX];
};

static bool note_if_larger(void *context, const struct held_file *file, char how[HOW_BYTES])
{
	const uint64_t block_bytes = 512;
	struct deleted_file *largest = context;
	char name[PATH_MAX];
	struct statx status;

	held_file_target(file, name, sizeof(name));
	if (fnmatch("/* (deleted)", name, 0) ||
	    status_of(file->directory_fd, file->name, &status) || status.stx_nlink ||
	    status.stx_dev_major != largest->neighbour.stx_dev_major ||
	    status.stx_dev_minor != largest->neighbour.stx_dev_minor ||
	    status.stx_blocks * block_bytes <= largest->bytes)
		return false;
	largest->bytes = status.stx_blocks * block_bytes;
	largest->pid = file->pid;
	memcpy(largest->name, name, sizeof(name));
	return false;
}

/* du does not show such a file, so it is what people fail to find. */
static bool say_deleted_file(struct inquiry *inquiry, const struct path_walk *walk,
			     const struct statvfs *space)
{
	struct deleted_file largest = { .bytes = (uint64_t)space->f_blocks * space->f_frsize / 20 };
	struct holders none = { 0 };

	if (!status_of(walk->fd, NULL, &largest.neighbour))
		holders_find(inquiry, &none, note_if_larger, &largest);
	return largest.pid && say(inquiry, "; ") && say_holder(inquiry, largest.pid) &&
	       say(inquiry, " keeps ") && say_size(inquiry, largest.bytes) &&
	       say(inquiry, " in %s", largest.name);
}

static bool say_full(struct inquiry *inquiry, const struct path_walk *walk,
		     const struct statvfs *space, bool of_inodes)
{
	const struct mount *mount = inquiry->is_live ? NULL : walk_mount(inquiry, walk);

	say(inquiry, "%s is on a full file system: no %s are free", walk->path.data,
	    of_inodes ? "inodes" : "blocks");
	if (!mount)
		return true;
	say(inquiry, " (%s, %s, ", mount->point, mount->type);
	if (of_inodes)
		return say(inquiry, "all %" PRIu64 " in use)", (uint64_t)space->f_files);
	say_size(inquiry, (uint64_t)space->f_blocks * space->f_frsize);
	if (space->f_bfree) {
		say(inquiry, ", of which ");
		say_size(inquiry, (uint64_t)space->f_bfree * space->f_frsize);
		say(inquiry, " are reserved");
	}
	say(inquiry, ")");
	say_deleted_file(inquiry, walk, space);
	return true;
}

static bool say_free_space(struct inquiry *inquiry, const struct path_walk *walk,
			   const struct statvfs *space)
{
	const struct mount *mount = walk_mount(inquiry, walk);

	if (!mount)
		return false;
	say(inquiry, "the file system of %s (%s, %s) was too full for this; it has ",
	    walk->path.data, mount->point, mount->type);
	say_size(inquiry, (uint64_t)space->f_bavail * space->f_frsize);
	say(inquiry, " of ");
	say_size(inquiry, (uint64_t)space->f_blocks * space->f_frsize);
	if (space->f_files)
		say(inquiry, " and %" PRIu64 " inodes", (uint64_t)space->f_favail);
	return say(inquiry, " free now");
}

bool space_ran_out(struct inquiry *inquiry)
{
	bool grows = call_is(inquiry, GROWING_CALLS), found = false;
	struct path_walk walk;
	struct statvfs space;

	if (walk_to_file_system(inquiry, &walk) && !fstatvfs(walk.fd, &space)) {
		if (!grows && space.f_files && !space.f_favail)
			found = say_full(inquiry, &walk, &space, true);
		else if (space.f_blocks && !space.f_bavail)
			found = say_full(inquiry, &walk, &space, false);
		else if (space.f_blocks && !inquiry->is_live && !call_is(inquiry, "*xattr*"))
			found = say_free_space(inquiry, &walk, &space);
	}
	path_walk_free(&walk);
	return found;
}

static bool say_quota(struct inquiry *inquiry, const struct path_walk *walk, int type, uint32_t id)
{
	const uint64_t slack = 64 * KIB; /* a refused write can leave some room */
	struct if_dqblk quota;

	if (syscall(SYS_quotactl_fd, walk->fd, QCMD((unsigned int)Q_GETQUOTA, type), id, &quota))
		return false;

	uint64_t bytes =
		(quota.dqb_btime ? quota.dqb_bsoftlimit : quota.dqb_bhardlimit) * QIF_DQBLKSIZE;
	uint64_t inodes = quota.dqb_itime ? quota.dqb_isoftlimit : quota.dqb_ihardlimit;
	const char *owner = type == USRQUOTA ? "uid" : "gid";

	if (inodes && quota.dqb_curinodes >= inodes && !call_is(inquiry, GROWING_CALLS))
		return say(inquiry, ": %s %u has %" PRIu64 " of %" PRIu64 " files", owner, id,
			   (uint64_t)quota.dqb_curinodes, inodes);
	return bytes && quota.dqb_curspace + slack >= bytes &&
	       say(inquiry, ": %s %u has ", owner, id) && say_size(inquiry, quota.dqb_curspace) &&
	       say(inquiry, " of ") && say_size(inquiry, bytes);
}

bool quota_ran_out(struct inquiry *inquiry)
{
	const struct credentials *ids = inquiry_credentials(inquiry);
	struct path_walk walk;
	const struct mount *mount =
		walk_to_file_system(inquiry, &walk) ? walk_mount(inquiry, &walk) : NULL;
	struct statx file;

	if (mount && ids) {
		say(inquiry, "%s is over a disk quota on %s", walk.path.data, mount->point);
		/* Blocks count against the file's owner, whoever writes them. */
		if (walk.end != WALK_FOUND || status_of(walk.fd, NULL, &file))
			file = (struct statx){ .stx_uid = ids->fsuid, .stx_gid = ids->fsgid };
		if (!say_quota(inquiry, &walk, USRQUOTA, file.stx_uid))
			say_quota(inquiry, &walk, GRPQUOTA, file.stx_gid);
	}
	path_walk_free(&walk);
	return mount && ids;
}
