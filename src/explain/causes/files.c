/* What the kind, contents or name of a file, or the way that it was opened, rules out. */
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <sys/sysmacros.h>
#include <ttop/base/text.h>
#include <ttop/process/target_file.h>
#include <unistd.h>

#include "rules.h"
#include "src/explain/facts/path_use.h"

#define COUNTED_ENTRIES 1000
#define SECTOR_BYTES 512

static bool has_entries(struct inquiry *inquiry, const struct path_use *use, struct path_walk *walk)
{
	if (inquiry->is_live || walk->end != WALK_FOUND ||
	    (call_is(inquiry, "rename*") && !use->creates))
		return false;

	int fd = openat(walk->fd, ".", O_RDONLY | O_DIRECTORY | O_NOATIME | O_CLOEXEC);
	DIR *directory = fd < 0 ? NULL : fdopendir(fd);
	size_t count = 0;

	if (!directory) {
		file_close(&fd);
		return false;
	}
	for (struct dirent *entry; count <= COUNTED_ENTRIES && (entry = readdir(directory));)
		if (!matches_any(entry->d_name, ". ..") && !count++)
			say(inquiry, "%s holds %s", walk->path.data, entry->d_name);
	closedir(directory);
	if (count > 1)
		say(inquiry, " and %s%zu more", count > COUNTED_ENTRIES ? "at least " : "",
		    count - 1);
	return count;
}

bool directory_has_entries(struct inquiry *inquiry)
{
	return any_call_path(inquiry, has_entries);
}

bool name_is_too_long(struct inquiry *inquiry)
{
	const char *paths[] = { field_text(inquiry, "path"), field_text(inquiry, "newname") };

	inquiry->at_call = inquiry->facts;
	for (size_t i = 0; i < ARRAY_SIZE(paths); i++) {
		if (paths[i] && strlen(paths[i]) >= PATH_MAX)
			return say(inquiry, "the path is longer than the %d bytes of PATH_MAX",
				   PATH_MAX - 1);
		for (const char *name = paths[i] ?: ""; *name; name += !!*name) {
			size_t length = strcspn(name, "/");

			if (length > NAME_MAX)
				return say(inquiry,
					   "the name %.20s... has %zu bytes, and NAME_MAX is %d",
					   name, length, NAME_MAX);
			name += length;
		}
	}
	return false;
}

bool links_ran_out(struct inquiry *inquiry)
{
	struct path_walk walk;
	struct statx file;
	/* For a new directory, the walk ends at its parent. */
	bool found =
		walk_call_path(inquiry, FIRST_PATH, &walk) && walk_reached_place(&walk) &&
		!status_of(walk.fd, NULL, &file) &&
		say(inquiry, "%s%s has %u links, and its file system allows no more",
		    walk.end == WALK_FOUND ? "" : "the parent of ", walk.path.data, file.stx_nlink);

	path_walk_free(&walk);
	return found;
}

static bool has_no_other_end(struct inquiry *inquiry, const struct path_use *use,
			     struct path_walk *walk)
{
	const dev_t own_terminal = makedev(5, 0);
	struct statx file;

	if (walk->end != WALK_FOUND || status_of(walk->fd, NULL, &file))
		return false;
	say(inquiry, "%s ", walk->path.data);
	if (S_ISFIFO(file.stx_mode))
		return say(inquiry, "is a FIFO that nobody has open for reading");
	if (S_ISSOCK(file.stx_mode))
		return say(inquiry, "is a socket, which takes connect() and not open()");
	if (S_ISCHR(file.stx_mode) &&
	    makedev(file.stx_rdev_major, file.stx_rdev_minor) == own_terminal)
		return say(inquiry,
			   "stands for the controlling terminal, and the process has none");
	return (S_ISCHR(file.stx_mode) || S_ISBLK(file.stx_mode)) &&
	       say(inquiry, "is the node of device %u:%u, which no driver serves",
		   file.stx_rdev_major, file.stx_rdev_minor);
}

bool special_file_leads_nowhere(struct inquiry *inquiry)
{
	return any_call_path(inquiry, has_no_other_end);
}

bool descriptor_is_closed(struct inquiry *inquiry)
{
	int fd = (int)inquiry->evidence->args[0];

	/* A negative one is the result of an earlier failure, which is the one to explain. */
	inquiry->at_call = true;
	return inquiry->facts && event_is_kind(inquiry->event, "syscall") && fd >= 0 &&
	       !inquiry->evidence->has_descriptor && say(inquiry, "descriptor %d is not open", fd);
}

static bool lacks_access_mode(struct inquiry *inquiry, bool reads)
{
	uint32_t flags = inquiry->evidence->descriptor.flags;
	const char *name = field_text(inquiry, "fd_path");

	inquiry->at_call = true;
	if (!inquiry->evidence->has_descriptor || !name)
		return false;
	if (flags & O_PATH)
		return say(inquiry, "%s was opened with O_PATH, which allows no I/O", name);
	return (flags & O_ACCMODE) == (reads ? O_WRONLY : O_RDONLY) &&
	       say(inquiry, "%s was opened only for %s", name, reads ? "writing" : "reading");
}

bool opened_for_something_else(struct inquiry *inquiry)
{
	const char *command = field_text(inquiry, "args.cmd");
	const struct flock *lock = (const void *)&inquiry->evidence->input;

	if (!call_is(inquiry, "fcntl*"))
		return lacks_access_mode(inquiry, call_is(inquiry, "read* pread*"));
	return command && strstr(command, "SETLK") && inquiry->evidence->input_size &&
	       lacks_access_mode(inquiry, lock->l_type == F_RDLCK);
}

bool truncation_needs_writing(struct inquiry *inquiry)
{
	return lacks_access_mode(inquiry, false);
}

bool setting_rejects_value(struct inquiry *inquiry)
{
	const char *name = field_text(inquiry, "fd_path"), *value = field_text(inquiry, "args.buf");

	inquiry->at_call = true;
	return name && value && (starts_with(name, "/proc/") || starts_with(name, "/sys/")) &&
	       say(inquiry, "%s does not accept the value %s", name, value);
}

/* A pseudo-terminal loses its name when its other side is closed. */
bool terminal_has_hung_up(struct inquiry *inquiry)
{
	const char *name = field_text(inquiry, "fd_path");

	inquiry->at_call = true;
	return name && starts_with(name, "/dev/pts/") && ends_with(name, " (deleted)") &&
	       say(inquiry, "the terminal has hung up: its other side was closed");
}

static bool is_large(struct inquiry *inquiry, const struct path_use *use, struct path_walk *walk)
{
	struct statx file;

	return walk->end == WALK_FOUND && !status_of(walk->fd, NULL, &file) &&
	       file.stx_size > INT32_MAX && say(inquiry, "%s has ", walk->path.data) &&
	       say_size(inquiry, file.stx_size) &&
	       say(inquiry, ", and without O_LARGEFILE a 32-bit program must stay below 2 GiB");
}

bool file_needs_large_offsets(struct inquiry *inquiry)
{
	return any_call_path(inquiry, is_large);
}

static bool lies_below(struct inquiry *inquiry, const char *directory)
{
	struct path_walk walk;
	bool walked = walk_call_path(inquiry, NEW_PATH, &walk) && walk_reached_place(&walk);
	const char *rest = walked ? text_after(walk.path.data, directory) : NULL;
	bool is_below = rest && *rest == '/';

	path_walk_free(&walk);
	return is_below;
}

static bool is_misplaced_directory(struct inquiry *inquiry, const struct path_use *use,
				   struct path_walk *walk)
{
	struct statx file;

	if (use->creates || walk->end != WALK_FOUND || status_of(walk->fd, NULL, &file) ||
	    !S_ISDIR(file.stx_mode))
		return false;
	if (call_is(inquiry, "link*"))
		return inquiry->error == EPERM &&
		       say(inquiry, "%s is a directory, which takes no hard link", walk->path.data);
	return inquiry->error == EINVAL && lies_below(inquiry, walk->path.data) &&
	       say(inquiry, "%s would be moved into itself", walk->path.data);
}

bool directory_cannot_go_there(struct inquiry *inquiry)
{
	return any_call_path(inquiry, is_misplaced_directory);
}

bool direct_io_is_misaligned(struct inquiry *inquiry)
{
	const struct evidence *evidence = inquiry->evidence;
	const uint64_t *args = evidence->args;
	bool has_offset = event_type_field(inquiry->event->type, "pos") && (int64_t)args[3] >= 0;
	uint64_t offset = has_offset ? args[3] : evidence->descriptor.position;
	const char *name = field_text(inquiry, "fd_path");
	const char *misaligned = args[2] % SECTOR_BYTES ? "size" :
				 offset % SECTOR_BYTES	? "offset" :
				 args[1] % SECTOR_BYTES ? "buffer's address" :
							  NULL;

	inquiry->at_call = true;
	return evidence->descriptor.flags & O_DIRECT && name && *name == '/' && misaligned &&
	       say(inquiry, "%s is open with O_DIRECT, and the %s is no multiple of %d", name,
		   misaligned, SECTOR_BYTES);
}

/* 0 unless the file begins with a line that is only a number. */
static pid_t read_pid(int found)
{
	int fd = target_file_reopen(found);
	char start[24] = "", *end;
	ssize_t length = fd < 0 ? -1 : read(fd, start, sizeof(start) - 1);
	long pid = strtol(start, &end, 10);

	file_close(&fd);
	return length > 0 && pid > 0 && pid <= INT_MAX && (!*end || *end == '\n') ? (pid_t)pid : 0;
}

static bool names_process(struct inquiry *inquiry, const struct path_use *use,
			  struct path_walk *walk)
{
	struct proc_status status;

	/* Behind another root, the number may be one of another PID namespace. */
	if (!use->creates || walk->end != WALK_FOUND || inquiry->root_owner != getpid() ||
	    !matches_any(path_basename(walk->path.data), "*.pid *.lock *.lck *-lock lock"))
		return false;

	pid_t pid = read_pid(walk->fd);

	if (!pid || pid == inquiry->task->pid)
		return false;
	say(inquiry, "%s exists and names ", walk->path.data);
	if (proc_read_status(pid, &status) || status.ended)
		return say(inquiry, "pid %d, which does not run", pid);
	return say_holder(inquiry, pid);
}

bool pid_file_exists(struct inquiry *inquiry)
{
	return any_call_path(inquiry, names_process);
}
