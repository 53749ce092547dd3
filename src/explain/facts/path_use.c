#include "path_use.h"

#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <limits.h>
#include <stdio.h>
#include <sys/un.h>
#include <ttop/base/text.h>
#include <unistd.h>

static const struct call_use {
	const char *globs;
	struct path_use use;
} call_uses[] = {
	{ "creat", { .access = W_OK, .creates = true, .follows_last = true } },
	{ "truncate*", { .access = W_OK, .follows_last = true } },
	{ "exec*", { .access = X_OK, .executes = true, .follows_last = true } },
	{ "chdir chroot", { .access = X_OK, .follows_last = true } },
	{ "inotify_add_watch", { .access = R_OK, .follows_last = true } },
	{ "connect", { .access = W_OK, .follows_last = true } },
	{ "bind mk*", { .creates = true } },
	{ "unlink* rmdir rename*", { .removes = true } },
	{ "chmod fchmod* chown* fchown* utime* futimesat",
	  { .needs_owner = true, .follows_last = true } },
	{ "lchown*", { .needs_owner = true } },
	{ "link* readlink* l[sgr]* llistxattr", { 0 } },
	{ "*", { .follows_last = true } },
};

const char *event_first_path(const struct event *event)
{
	struct value path = event_role(event, ROLE_PATH), subject = event_role(event, ROLE_SUBJECT);
	const char *text = path.kind == VALUE_STRING ? value_text(path) : NULL;

	if (!text && matches_any(event->type->name, "connect bind") && value_is_string(subject) &&
	    value_text(subject)[0] == '/')
		text = value_text(subject);
	return text && *text && fnmatch("*...", text, 0) ? text : NULL;
}

struct path_use path_use_of(const struct inquiry *inquiry, enum which_path which)
{
	const struct event *event = inquiry->event;
	const struct call_use *call = call_uses;

	if (which == NEW_PATH)
		return (struct path_use){ .creates = true };
	while (!call_is(inquiry, call->globs))
		call++;

	struct path_use use = call->use;

	if (call_is(inquiry, "open open_by* openat*") && !event_has_word(event, "PATH")) {
		use.access |= event_has_word(event, "WRONLY") ? 0 : R_OK;
		use.access |= event_has_word(event, "RDONLY") ? 0 : W_OK;
		use.creates = event_has_word(event, "CREAT");
		use.follows_last = !(use.creates && event_has_word(event, "EXCL"));
	} else if (call_is(inquiry, "access faccessat*")) {
		use.access = (event_has_word(event, "R_OK") ? R_OK : 0) |
			     (event_has_word(event, "W_OK") ? W_OK : 0) |
			     (event_has_word(event, "X_OK") ? X_OK : 0);
	}
	if (event_has_word(event, "NOFOLLOW") || event_has_word(event, "SYMLINK_NOFOLLOW"))
		use.follows_last = false;
	return use;
}

/* The target of a link in the process's /proc directory, which the caller frees. */
static char *read_proc_link(struct inquiry *inquiry, const char *entry)
{
	char link[64], target[PATH_MAX];

	snprintf(link, sizeof(link), "/proc/%d/%s", inquiry_thread(inquiry), entry);

	ssize_t length = readlink(link, target, sizeof(target));

	return length > 0 ? xstrndup(target, length) : NULL;
}

static bool starts_at_working_directory(const struct event *event)
{
	for (size_t i = 0; i < event->type->field_count; i++)
		if (event_value(event, event->type->fields[i].slot).kind == VALUE_LABELLED ||
		    (strstr(event->type->fields[i].name, "dfd") &&
		     event_value(event, event->type->fields[i].slot).kind == VALUE_SIGNED))
			return false;
	return true;
}

/* The directory that a relative path starts from, which the caller frees. */
static char *base_of(struct inquiry *inquiry, enum which_path which)
{
	const char *base = field_text(inquiry, "cwd");

	/* The two paths of an *at() call can have different bases, and the event has the first. */
	if (which == NEW_PATH && !call_is(inquiry, "rename link symlink*"))
		base = string_text(inquiry->evidence->new_base);
	if (base)
		return xstrdup(base);
	if (!call_is(inquiry, "bind connect") && !starts_at_working_directory(inquiry->event))
		return NULL;

	char *now = read_proc_link(inquiry, "cwd");

	if (now)
		inquiry->caveat = "unless the working directory has changed";
	return now;
}

static char *path_of(struct inquiry *inquiry, enum which_path which)
{
	const struct sockaddr_un *address = (const void *)&inquiry->evidence->input;
	const char *path = event_first_path(inquiry->event);

	if (call_is(inquiry, "rename* link* symlink*") && which == NEW_PATH) {
		struct value name = event_field(inquiry->event, "newname");

		path = name.kind == VALUE_STRING && fnmatch("*...", value_text(name), 0) ?
			       value_text(name) :
			       NULL;
	} else if (which == NEW_PATH || call_is(inquiry, "symlink*")) {
		path = NULL;
	} else if (call_is(inquiry, "bind connect") && address->sun_family == AF_UNIX) {
		return *address->sun_path ? xstrndup(address->sun_path, sizeof(address->sun_path)) :
					    NULL;
	}
	return path && *path ? xstrdup(path) : NULL;
}

static bool may_enter(void *context, int fd)
{
	struct inquiry *inquiry = context;
	struct statx status;

	if (inquiry->is_live)
		return true;
	if (status_of(fd, NULL, &status))
		return false;

	const struct mount *mount =
		inquiry->walks_to_sysctl ? mounts_find(&inquiry->mounts, status.stx_mnt_id) : NULL;

	return (mount && !strcmp(mount->type, "proc")) ||
	       mounts_allow_looking(&inquiry->mounts, &status);
}

/* Most of /proc looks different to each process. Of a sysctl, the mode and the mount do not. */
static bool is_refused_sysctl(const struct inquiry *inquiry, const char *path)
{
	return (inquiry->error == EACCES || inquiry->error == EROFS) &&
	       starts_with(path + strspn(path, "/"), "proc/sys/") && !strstr(path, "/..");
}

static bool walk_from_root(struct inquiry *inquiry, const char *path, bool follows_last,
			   struct path_walk *walk)
{
	bool judges = inquiry->is_live || inquiry->error == EACCES;

	if (inquiry_root(inquiry) < 0)
		return false;
	inquiry->walks_to_sysctl = is_refused_sysctl(inquiry, path);
	walk->root_fd = inquiry->root_fd;
	walk->pid = inquiry->is_live ? inquiry_thread(inquiry) : 0;
	walk->credentials = judges ? inquiry_credentials(inquiry) : NULL;
	walk->follows_last = follows_last;
	walk->may_enter = may_enter;
	walk->context = inquiry;
	path_walk(walk, path);
	return true;
}

bool walk_absolute(struct inquiry *inquiry, const char *path, struct path_walk *walk)
{
	*walk = (struct path_walk){ .fd = -1, .directory_fd = -1 };
	return *path == '/' && walk_from_root(inquiry, path, true, walk);
}

bool walk_call_path(struct inquiry *inquiry, enum which_path which, struct path_walk *walk)
{
	char *path = path_of(inquiry, which);
	char *base = path && *path != '/' ? base_of(inquiry, which) : xstrdup("/");
	bool walked = false;

	*walk = (struct path_walk){ .fd = -1, .directory_fd = -1 };
	if (path && base && *base == '/') {
		char *whole = xasprintf("%s/%s", base, path);

		walked = walk_from_root(inquiry, whole, path_use_of(inquiry, which).follows_last,
					walk);
		free(whole);
	}
	free(path);
	free(base);
	return walked;
}

char *descriptor_name(struct inquiry *inquiry)
{
	/* The calls that copy between two descriptors fail on the one that they write to. */
	struct value fd = event_field(inquiry->event, "fd_out");
	const char *name = field_text(inquiry, "fd_path");
	char entry[24];

	if (fd.kind == VALUE_LABELLED) {
		name = strchr(value_text(fd), '<');
		return name ? xstrndup(name + 1, strlen(name) - 2) : NULL;
	}
	if (name)
		return xstrdup(name);
	if (fd.kind == VALUE_NONE)
		fd = event_field(inquiry->event, "fd");
	if (fd.kind != VALUE_SIGNED || inquiry->facts)
		return NULL;
	snprintf(entry, sizeof(entry), "fd/%d", (int)fd.as.signed_number);
	inquiry->caveat = "unless the descriptor has been reused";
	return read_proc_link(inquiry, entry);
}

bool walk_call_file(struct inquiry *inquiry, struct path_walk *walk)
{
	if (event_first_path(inquiry->event))
		return walk_call_path(inquiry, FIRST_PATH, walk) && walk->end == WALK_FOUND;

	char *name = descriptor_name(inquiry);
	bool found = walk_absolute(inquiry, name ?: "", walk) && walk->end == WALK_FOUND;

	free(name);
	return found;
}

const struct mount *walk_mount(struct inquiry *inquiry, const struct path_walk *walk)
{
	struct statx status;

	return status_of(walk->fd, NULL, &status) ?
		       NULL :
		       mounts_find(&inquiry->mounts, status.stx_mnt_id);
}

bool any_call_path(struct inquiry *inquiry, path_test *test)
{
	bool found = false;

	for (enum which_path which = 0; which < PATH_COUNT && !found; which++) {
		struct path_use use = path_use_of(inquiry, which);
		struct path_walk walk;

		found = walk_call_path(inquiry, which, &walk) && test(inquiry, &use, &walk);
		path_walk_free(&walk);
	}
	return found;
}

bool any_call_file(struct inquiry *inquiry, path_test *test)
{
	struct path_use use = path_use_of(inquiry, FIRST_PATH);
	struct path_walk walk;

	if (event_first_path(inquiry->event) || call_is(inquiry, "bind connect"))
		return any_call_path(inquiry, test);

	bool found = walk_call_file(inquiry, &walk) && test(inquiry, &use, &walk);

	path_walk_free(&walk);
	return found;
}
