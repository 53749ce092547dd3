/* A file system without blocks or inodes, and quotas. */
#include <errno.h>
#include <inttypes.h>
#include <linux/quota.h>
#include <sys/statvfs.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "rules.h"
#include "src/explain/facts/path_use.h"

#define GROWING_CALLS                                                                       \
	"write* pwrite* sendfile* splice copy_file_range fallocate ftruncate* fsync close " \
	"fdatasync fsetxattr setxattr* lsetxattr"

/* A program often removes its file when a write has failed; the directory tells the mount. */
static bool walk_to_file_system(struct inquiry *inquiry, struct path_walk *walk)
{
	struct statx status;

	if (call_is(inquiry, "rename* link* symlink*"))
		return walk_call_path(inquiry, NEW_PATH, walk) && walk_reached_place(walk);
	if (call_is(inquiry, "open* creat mk* bind"))
		return walk_call_path(inquiry, FIRST_PATH, walk) && walk_reached_place(walk);
	walk_call_file(inquiry, walk);
	return call_is(inquiry, GROWING_CALLS) && walk_reached_place(walk) &&
	       !status_of(walk->fd, NULL, &status) &&
	       (S_ISREG(status.stx_mode) || S_ISDIR(status.stx_mode));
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
	return say(inquiry, ")");
}

static bool say_free_space(struct inquiry *inquiry, const struct path_walk *walk,
			   const struct statvfs *space)
{
	const struct mount *mount = walk_mount(inquiry, walk);

	if (!mount)
		return false;
	say(inquiry, "the file system of %s (%s, %s) had no room; it has ", walk->path.data,
	    mount->point, mount->type);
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
