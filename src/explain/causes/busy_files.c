/* Who holds a lock, a lease, a program, a mount or a device. */
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <unistd.h>

#include "rules.h"
#include "src/explain/facts/file_locks.h"
#include "src/explain/facts/path_use.h"

struct search {
	struct inquiry *inquiry;
	struct statx file;
	struct lock_request lock;
};

/* Says "PATH is @state: " and the processes that pass @test. */
static bool say_file_holders(struct search *search, const char *state, holder_test *test)
{
	struct inquiry *inquiry = search->inquiry;
	struct holders holders = { 0 };
	struct path_walk walk;
	bool found = walk_call_file(inquiry, &walk) && !status_of(walk.fd, NULL, &search->file) &&
		     say(inquiry, "%s is %s: ", walk.path.data, state);

	/* ttop itself must not keep the file busy during the search. */
	path_walk_free(&walk);
	if (found)
		holders_find(inquiry, &holders, test, search);
	found = say_holders(inquiry, &holders);
	vector_free(&holders);
	return found;
}

static bool is_callers_own(const struct search *search, const struct held_file *file)
{
	return file->pid == search->inquiry->task->pid &&
	       call_is(search->inquiry, "flock fcntl*") &&
	       file->fd == (int)search->inquiry->evidence->args[0];
}

static bool holds_lock(void *context, const struct held_file *file, char how[HOW_BYTES])
{
	struct search *search = context;

	return file->fd >= 0 && !is_callers_own(search, file) &&
	       held_file_is(file, &search->file) && held_lock_conflicts(file, &search->lock, how);
}

static bool holds_open(void *context, const struct held_file *file, char how[HOW_BYTES])
{
	struct search *search = context;

	return file->fd >= 0 && !is_callers_own(search, file) &&
	       held_file_is(file, &search->file) && snprintf(how, HOW_BYTES, "has it open");
}

static bool holds_for_writing(void *context, const struct held_file *file, char how[HOW_BYTES])
{
	struct stat link;

	/* The link's own mode tells how the file was opened. */
	return holds_open(context, file, how) &&
	       !fstatat(file->directory_fd, file->name, &link, AT_SYMLINK_NOFOLLOW) &&
	       link.st_mode & S_IWUSR && snprintf(how, HOW_BYTES, "has it open for writing");
}

bool lock_is_held(struct inquiry *inquiry)
{
	const struct evidence *evidence = inquiry->evidence;
	struct search search = { inquiry, .lock = { "LEASE DELEG", .end = INT64_MAX } };
	int command = (int)evidence->args[1];
	struct flock wanted;

	if (call_is(inquiry, "flock")) {
		lock_request_init(&search.lock, inquiry->task->pid, command, NULL);
	} else if (call_is(inquiry, "fcntl*") && command == F_SETLEASE) {
		return inquiry->error == EAGAIN &&
		       say_file_holders(&search, "in use",
					evidence->args[2] == F_WRLCK ? holds_open :
								       holds_for_writing);
	} else if (call_is(inquiry, "fcntl*")) {
		if (evidence->input_size < offsetof(struct flock, l_pid))
			return false;
		memcpy(&wanted, &evidence->input, sizeof(wanted));
		if (!lock_request_init(&search.lock, inquiry->task->pid, command, &wanted))
			return false;
	}
	return say_file_holders(&search, "locked", holds_lock);
}

static bool runs(void *context, const struct held_file *file, char how[HOW_BYTES])
{
	const struct search *search = context;

	return !strcmp(file->name, "exe") && held_file_is(file, &search->file) &&
	       snprintf(how, HOW_BYTES, "runs it");
}

bool program_is_busy(struct inquiry *inquiry)
{
	return say_file_holders(&(struct search){ inquiry }, "busy",
				call_is(inquiry, "exec*") ? holds_for_writing : runs);
}

static bool maps_from_mount(const struct search *search, const struct held_file *file)
{
	struct buffer maps = { 0 };
	bool found = false;
	char device[24];

	snprintf(device, sizeof(device), " %02x:%02x ", search->file.stx_dev_major,
		 search->file.stx_dev_minor);
	file_read(&maps, PROC_MAPS_LIMIT, "/proc/%d/maps", file->tid);
	for (char *rest = maps.data, *line; !found && (line = strsep(&rest, "\n"));) {
		unsigned long start = strtoul(line, NULL, 16);
		struct statx status;
		char link[64];

		if (!strstr(line, device))
			continue;
		snprintf(link, sizeof(link), "map_files/%lx-%lx", start,
			 strtoul(line + strcspn(line, "-") + 1, NULL, 16));
		found = !status_of(file->directory_fd, link, &status) &&
			status.stx_mnt_id == search->file.stx_mnt_id;
	}
	buffer_free(&maps);
	return found;
}

static bool uses_mount(void *context, const struct held_file *file, char how[HOW_BYTES])
{
	const struct search *search = context;
	char target[PATH_MAX];
	struct statx status;

	/* The root is the last link before the descriptors, and there is one for each process. */
	if (status_of(file->directory_fd, file->name, &status) ||
	    status.stx_mnt_id != search->file.stx_mnt_id)
		return !strcmp(file->name, "root") && maps_from_mount(search, file) &&
		       snprintf(how, HOW_BYTES, "maps a file there");
	if (file->fd < 0)
		return snprintf(how, HOW_BYTES, "has its %s there",
				!strcmp(file->name, "exe") ? "program" :
				!strcmp(file->name, "cwd") ? "working directory" :
							     "root");
	held_file_target(file, target, sizeof(target));
	return snprintf(how, HOW_BYTES, "has %.80s open", path_basename(target));
}

static bool holds_mount(struct inquiry *inquiry, const struct path_use *use, struct path_walk *walk)
{
	const struct mount *mount = walk->end == WALK_FOUND ? walk_mount(inquiry, walk) : NULL;

	if (!mount || strcmp(mount->point, walk->path.data) != 0)
		return false;
	if (!call_is(inquiry, "umount*"))
		return say(inquiry, "%s is a mount point (%s)", mount->point, mount->type);
	vector_for_each(other, &inquiry->mounts.all)
		if (other->parent == mount->id && other != mount)
			return say(inquiry, "%s is busy: %s is mounted inside it", mount->point,
				   other->point);
	return false;
}

bool mount_is_busy(struct inquiry *inquiry)
{
	return any_call_path(inquiry, holds_mount) ||
	       (call_is(inquiry, "umount*") &&
		say_file_holders(&(struct search){ inquiry }, "busy", uses_mount));
}

static bool is_same_device(const struct statx *a, const struct statx *b)
{
	return (S_ISBLK(a->stx_mode) || S_ISCHR(a->stx_mode)) &&
	       !((a->stx_mode ^ b->stx_mode) & S_IFMT) && a->stx_rdev_major == b->stx_rdev_major &&
	       a->stx_rdev_minor == b->stx_rdev_minor;
}

static bool holds_device(void *context, const struct held_file *file, char how[HOW_BYTES])
{
	const struct search *search = context;
	struct statx status;

	return file->fd >= 0 && !status_of(file->directory_fd, file->name, &status) &&
	       is_same_device(&status, &search->file) && snprintf(how, HOW_BYTES, "has it open");
}

static bool is_mounted(struct inquiry *inquiry, const struct path_use *use, struct path_walk *walk)
{
	struct statx device;

	if (walk->end != WALK_FOUND || status_of(walk->fd, NULL, &device) ||
	    !S_ISBLK(device.stx_mode))
		return false;
	mounts_read(&inquiry->mounts);
	vector_for_each(mount, &inquiry->mounts.all)
		if (mount->major == device.stx_rdev_major && mount->minor == device.stx_rdev_minor)
			return say(inquiry, "%s is mounted on %s", walk->path.data, mount->point);
	return false;
}

bool device_is_busy(struct inquiry *inquiry)
{
	return any_call_path(inquiry, is_mounted) ||
	       say_file_holders(&(struct search){ inquiry }, "busy", holds_device);
}
