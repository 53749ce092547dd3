/* What a file system cannot do, a FUSE mount that turns callers away, and mounts of its own. */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <ttop/base/text.h>
#include <ttop/base/units.h>
#include <ttop/process/target_file.h>
#include <unistd.h>

#include "rules.h"
#include "src/explain/facts/path_use.h"

#define KERNEL_MINOR_BITS 20

/* NULL unless the errno means that the file system lacks it. */
static const char *feature_of(const struct inquiry *inquiry)
{
	const struct event *event = inquiry->event;

	if (call_is(inquiry, "open*") && event_has_word(event, "TMPFILE"))
		return inquiry->error == EOPNOTSUPP ? "O_TMPFILE" : NULL;
	if (call_is(inquiry, "open*"))
		return inquiry->error == EINVAL && event_has_word(event, "DIRECT") &&
				       !event_has_word(event, "DIRECTORY") ?
			       "O_DIRECT for it" :
			       NULL;
	if (inquiry->error != EOPNOTSUPP)
		return NULL;
	return call_is(inquiry, "fallocate") ? "this mode of fallocate" : "this extended attribute";
}

static bool lacks_feature(struct inquiry *inquiry, const struct path_use *use,
			  struct path_walk *walk)
{
	const struct mount *mount = walk->end == WALK_FOUND ? walk_mount(inquiry, walk) : NULL;

	return mount && say(inquiry, "%s is on %s (%s), which does not support %s", walk->path.data,
			    mount->point, mount->type, feature_of(inquiry));
}

bool file_system_lacks_feature(struct inquiry *inquiry)
{
	return feature_of(inquiry) && any_call_file(inquiry, lacks_feature);
}

bool file_system_type_is_unknown(struct inquiry *inquiry)
{
	const char *type = field_text(inquiry, "args.type") ?: field_text(inquiry, "args.fs_name");
	struct buffer known = { 0 };
	char line[64];

	if (!type)
		return false;
	/* A subtype follows a dot, as in fuse.sshfs. */
	snprintf(line, sizeof(line), "\t%.*s\n", (int)strcspn(type, "."), type);

	bool is_unknown = !file_read(&known, MIB, "/proc/filesystems") && !strstr(known.data, line);

	buffer_free(&known);
	return is_unknown &&
	       say(inquiry, "the kernel has no file system of type %s, and loaded no module for it",
		   type);
}

static bool is_no_mount_point(struct inquiry *inquiry, const struct path_use *use,
			      struct path_walk *walk)
{
	const struct mount *mount = walk->end == WALK_FOUND ? walk_mount(inquiry, walk) : NULL;

	return mount && strcmp(mount->point, walk->path.data) != 0 &&
	       say(inquiry, "%s is no mount point; it lies on the mount %s", walk->path.data,
		   mount->point);
}

bool nothing_is_mounted(struct inquiry *inquiry)
{
	return any_call_path(inquiry, is_no_mount_point);
}

/* The walk stops at such a mount, without asking it. */
static bool is_turned_away(struct inquiry *inquiry, const struct path_use *use,
			   struct path_walk *walk)
{
	const struct credentials *ids = inquiry_credentials(inquiry);
	const struct mount *mount = NULL;

	if (walk->end != WALK_FAILED)
		return false;
	mounts_read(&inquiry->mounts);
	vector_for_each(candidate, &inquiry->mounts.all)
		if (!strcmp(candidate->point, walk->path.data))
			mount = candidate;
	if (!mount || !matches_any(mount->type, "fuse fuse.* fuseblk"))
		return false;
	if (inquiry->error == ENOTCONN)
		return say(inquiry, "the program that served the FUSE mount %s (%s) has ended",
			   mount->point, mount->source);

	const char *option = strstr(mount->system_options, "user_id=");
	unsigned long owner = option ? strtoul(option + strlen("user_id="), NULL, 10) : 0;

	return option && ids && owner != ids->euid && !mount_has_option(mount, "allow_other") &&
	       say(inquiry,
		   "%s is a FUSE mount of uid %lu without allow_other, so uid %u may not use it",
		   mount->point, owner, ids->euid);
}

bool fuse_turns_away(struct inquiry *inquiry)
{
	return any_call_path(inquiry, is_turned_away);
}

static bool predates_failure(const struct inquiry *inquiry, int fd)
{
	uint64_t failed_ns = wall_ns() - (monotonic_ns() - inquiry->event->time_ns);
	/* A file's times come from a coarse clock. */
	const uint64_t tick_ns = 20 * NS_PER_MS;
	struct statx file;

	return !status_of(fd, NULL, &file) &&
	       (uint64_t)file.stx_ctime.tv_sec * NS_PER_S + file.stx_ctime.tv_nsec + tick_ns <
		       failed_ns;
}

/* A sandbox keeps the machine's root and covers parts of it. A container has a root of its own. */
bool own_mounts_hide_path(struct inquiry *inquiry)
{
	const struct task_facts *facts = inquiry->facts;
	struct inquiry outside = *inquiry;
	struct path_walk walk;
	struct statx root;

	if (!facts || !facts->root_is_mount || status_of(AT_FDCWD, "/", &root) ||
	    root.stx_mnt_id == facts->root_mount || root.stx_ino != facts->root_inode ||
	    (root.stx_dev_major && (root.stx_dev_major << KERNEL_MINOR_BITS | root.stx_dev_minor) !=
					   facts->root_device) ||
	    call_is(inquiry, "exec* rename* link*"))
		return false;
	outside.root_owner = getpid();
	outside.root_fd = target_root_find(outside.root_owner);
	outside.mounts = (struct mounts){ outside.root_owner };
	outside.text = outside.holders = (struct buffer){ 0 };

	bool is_hidden = walk_call_path(&outside, FIRST_PATH, &walk) && walk.end == WALK_FOUND &&
			 predates_failure(inquiry, walk.fd) &&
			 say(inquiry,
			     "%s exists in ttop's mounts, but the process has mounts of its own, "
			     "as with PrivateTmp",
			     walk.path.data);

	path_walk_free(&walk);
	inquiry_free(&outside);
	return is_hidden;
}
