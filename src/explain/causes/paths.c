/* Paths that lead nowhere or to the wrong kind of file, and what a mount forbids. */
#include <errno.h>
#include <fnmatch.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "rules.h"
#include "src/explain/facts/path_use.h"

static bool say_missing(struct inquiry *inquiry, struct path_walk *walk)
{
	if (!fnmatch("* (deleted)", walk->path.data, 0) && field_text(inquiry, "cwd"))
		return say(inquiry, "the directory that the path starts from is gone: %s",
			   field_text(inquiry, "cwd"));
	if (walk->link.length)
		say(inquiry, "%s is a dangling link to %s: ", buffer_text(&walk->link),
		    buffer_text(&walk->link_target));
	return say(inquiry, "%s does not exist", walk->path.data);
}

static bool leads_nowhere(struct inquiry *inquiry, const struct path_use *use,
			  struct path_walk *walk)
{
	if (walk->end == WALK_MISSING && !(use->creates && walk->at_last))
		return (inquiry->is_live || inquiry->error == ENOENT) && say_missing(inquiry, walk);
	if (walk->end == WALK_NOT_DIRECTORY && (inquiry->is_live || inquiry->error == ENOTDIR))
		return say(inquiry, "%s is not a directory", walk->path.data);
	if (walk->end == WALK_LOOP && (inquiry->is_live || inquiry->error == ELOOP))
		return say(inquiry, "%s is one of a loop of links", buffer_text(&walk->link));
	return false;
}

bool path_leads_nowhere(struct inquiry *inquiry)
{
	return any_call_path(inquiry, leads_nowhere);
}

/* getcwd() has no other reason for ENOENT. */
bool working_directory_is_gone(struct inquiry *inquiry)
{
	inquiry->at_call = true;
	return say(inquiry, "the working directory has been deleted");
}

/* What about a file of @mode explains @error, to follow its mode. NULL if nothing does. */
static const char *obstacle_of(int error, const struct path_use *use, mode_t mode)
{
	switch (error) {
	case EEXIST:
		return use->creates ? " and already exists" : NULL;
	case EISDIR:
		return S_ISDIR(mode) ? ", a directory" : NULL;
	case ENOTDIR:
		return S_ISDIR(mode) ? NULL : ", which is no directory";
	default:
		return S_ISLNK(mode) ? ", a link" : NULL;
	}
}

static bool is_taken(struct inquiry *inquiry, const struct path_use *use, struct path_walk *walk)
{
	struct statx status;

	if (walk->end != WALK_FOUND || status_of(walk->fd, NULL, &status))
		return false;
	if (call_is(inquiry, "rename* link*") && !use->creates)
		return false;

	const char *obstacle = obstacle_of(inquiry->error, use, status.stx_mode);

	return obstacle && say_mode(inquiry, walk->path.data, walk->path.length, walk->fd) &&
	       say(inquiry, "%s", obstacle);
}

bool path_is_taken(struct inquiry *inquiry)
{
	return any_call_path(inquiry, is_taken);
}

/* The inspector's live answer is short, since the stored cause beside it has the details. */
static bool say_mount(struct inquiry *inquiry, const struct path_walk *walk, const char *kind)
{
	const struct mount *mount = inquiry->is_live ? NULL : walk_mount(inquiry, walk);

	say(inquiry, "%s is on %s", walk->path.data, kind);
	if (!mount)
		return true;
	say(inquiry, " (%s, %s)", mount->point, mount->type);
	return inquiry->error != EROFS || strncmp(mount->options, "rw", 2) != 0 ||
	       say(inquiry,
		   "; it was mounted rw, but its file system has turned read-only, as one does "
		   "after an error");
}

static bool forbids(struct inquiry *inquiry, const struct path_use *use, struct path_walk *walk)
{
	bool maps_code = call_is(inquiry, "mmap*") && event_has_word(inquiry->event, "EXEC");
	struct statvfs mount;
	struct statx status;

	if (!walk_reached_place(walk) || fstatvfs(walk->fd, &mount) ||
	    status_of(walk->fd, NULL, &status))
		return false;
	if (inquiry->error == EROFS)
		return mount.f_flag & ST_RDONLY && say_mount(inquiry, walk, "a read-only mount");
	if (mount.f_flag & ST_NOEXEC && S_ISREG(status.stx_mode) &&
	    (inquiry->error == EACCES ? use->access & X_OK : maps_code))
		return say_mount(inquiry, walk, "a mount with noexec");
	if (mount.f_flag & ST_NODEV && inquiry->error == EACCES &&
	    call_is(inquiry, "open* creat") &&
	    (S_ISCHR(status.stx_mode) || S_ISBLK(status.stx_mode)))
		return say_mount(inquiry, walk, "a mount with nodev");
	return false;
}

bool mount_forbids(struct inquiry *inquiry)
{
	return any_call_file(inquiry, forbids);
}

bool mounts_differ(struct inquiry *inquiry)
{
	const struct mount *mounts[PATH_COUNT] = { 0 };
	struct path_walk walks[PATH_COUNT];

	for (enum which_path i = 0; i < PATH_COUNT; i++)
		if (walk_call_path(inquiry, i, &walks[i]) && walk_reached_place(&walks[i]))
			mounts[i] = walk_mount(inquiry, &walks[i]);

	bool differ =
		mounts[FIRST_PATH] && mounts[NEW_PATH] && mounts[FIRST_PATH] != mounts[NEW_PATH];

	for (enum which_path i = 0; i < PATH_COUNT; i++) {
		if (differ)
			say(inquiry, "%s%s is on the mount %s (%s)", i ? ", but " : "",
			    walks[i].path.data, mounts[i]->point, mounts[i]->type);
		path_walk_free(&walks[i]);
	}
	return differ;
}
