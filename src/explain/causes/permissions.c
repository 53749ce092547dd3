/* What refuses the use of a file: its mode, ACL, attributes or owner, or a protected_* sysctl. */
#include <errno.h>
#include <fcntl.h>
#include <linux/capability.h>
#include <unistd.h>

#include "rules.h"
#include "src/explain/facts/path_use.h"

static size_t directory_length(const struct path_walk *walk)
{
	return MAX((size_t)(path_basename(walk->path.data) - walk->path.data), 2) - 1;
}

static int directory_of(const struct path_walk *walk)
{
	return walk->end == WALK_MISSING ? walk->fd : walk->directory_fd;
}

/* Says so if the task may not use @fd, which is the first @length bytes of the walk's path. */
static bool is_denied(struct inquiry *inquiry, const struct path_walk *walk, size_t length, int fd,
		      int wanted, const char *verb)
{
	bool has_acl;

	if (access_is_allowed(fd, walk->credentials, wanted, &has_acl))
		return false;
	say_mode(inquiry, walk->path.data, length, fd);
	return say(inquiry, "%s, and uid %u may not %s it", has_acl ? " with an ACL" : "",
		   walk->credentials->fsuid, verb);
}

static bool changes_directory(const struct inquiry *inquiry, const struct path_use *use,
			      const struct path_walk *walk)
{
	if (walk->end == WALK_MISSING)
		return use->creates;
	return use->removes || (use->creates && call_is(inquiry, "rename*"));
}

static bool denies(struct inquiry *inquiry, const struct path_use *use, struct path_walk *walk)
{
	size_t length = walk->path.length;
	struct statx status;

	if (walk->end == WALK_NOT_SEARCHABLE)
		return is_denied(inquiry, walk, length, walk->fd, X_OK, "search");
	if (!walk_reached_place(walk) || status_of(walk->fd, NULL, &status))
		return false;
	if (changes_directory(inquiry, use, walk))
		return is_denied(inquiry, walk, directory_length(walk), directory_of(walk), W_OK,
				 "write to");
	if (walk->end != WALK_FOUND)
		return false;
	if (use->executes && !S_ISREG(status.stx_mode))
		return say(inquiry, "%s is no regular file, so it cannot be executed",
			   walk->path.data);
	return (use->access & R_OK && is_denied(inquiry, walk, length, walk->fd, R_OK, "read")) ||
	       (use->access & W_OK &&
		is_denied(inquiry, walk, length, walk->fd, W_OK, "write to")) ||
	       (use->access & X_OK && is_denied(inquiry, walk, length, walk->fd, X_OK,
						S_ISDIR(status.stx_mode) ? "search" : "execute"));
}

/* ttop knows the ids that open() is judged by. access() takes the real ones instead. */
static bool can_judge(struct inquiry *inquiry)
{
	const struct credentials *ids = inquiry_credentials(inquiry);

	return inquiry->is_live ||
	       (ids && ids->group_count <= CREDENTIALS_MAX_GROUPS &&
		(ids->uid == ids->fsuid || !call_is(inquiry, "access faccessat*")));
}

bool mode_forbids(struct inquiry *inquiry)
{
	return can_judge(inquiry) && any_call_path(inquiry, denies);
}

static bool has_attribute(struct inquiry *inquiry, const char *path, size_t length, int fd,
			  bool append_suffices)
{
	struct statx status;

	if (status_of(fd, NULL, &status))
		return false;
	if (status.stx_attributes & STATX_ATTR_IMMUTABLE)
		return say(inquiry, "%.*s is immutable (chattr +i)", (int)length, path);
	return status.stx_attributes & STATX_ATTR_APPEND && !append_suffices &&
	       say(inquiry, "%.*s is append-only (chattr +a)", (int)length, path);
}

static bool is_marked(struct inquiry *inquiry, const struct path_use *use, struct path_walk *walk)
{
	bool appends = event_has_word(inquiry->event, "APPEND") &&
		       !event_has_word(inquiry->event, "TRUNC");
	bool in_directory = changes_directory(inquiry, use, walk);

	if (!walk_reached_place(walk))
		return false;
	if (in_directory && has_attribute(inquiry, walk->path.data, directory_length(walk),
					  directory_of(walk), walk->end == WALK_MISSING))
		return true;
	return walk->end == WALK_FOUND &&
	       (use->access & W_OK || use->needs_owner || in_directory ||
		call_is(inquiry, "ftruncate* link* *setxattr* *removexattr*")) &&
	       has_attribute(inquiry, walk->path.data, walk->path.length, walk->fd, appends);
}

bool attribute_forbids(struct inquiry *inquiry)
{
	return any_call_file(inquiry, is_marked);
}

static bool is_anothers(struct inquiry *inquiry, const struct path_use *use, struct path_walk *walk)
{
	uint32_t uid = inquiry_credentials(inquiry)->fsuid;
	struct statx file, directory;

	if (walk->end != WALK_FOUND || status_of(walk->fd, NULL, &file) || file.stx_uid == uid)
		return false;
	if (use->needs_owner && !call_is(inquiry, "*chown*")) {
		say_mode(inquiry, walk->path.data, walk->path.length, walk->fd);
		return say(inquiry, ", and uid %u neither owns it nor has CAP_FOWNER", uid);
	}
	if (!changes_directory(inquiry, use, walk) ||
	    status_of(walk->directory_fd, NULL, &directory) || !(directory.stx_mode & S_ISVTX) ||
	    directory.stx_uid == uid)
		return false;
	say_mode(inquiry, walk->path.data, directory_length(walk), walk->directory_fd);
	return say(inquiry, ", and uid %u may remove only its own files there", uid);
}

bool owner_only(struct inquiry *inquiry)
{
	return inquiry_lacks(inquiry, CAP_FOWNER) && any_call_file(inquiry, is_anothers);
}

/* Whether a sysctl keeps O_CREAT from opening this file of another user in a sticky directory. */
static bool protects_from_creation(struct inquiry *inquiry, const struct path_walk *walk,
				   const struct statx *file, uint32_t uid)
{
	const char *name = S_ISREG(file->stx_mode) ? "fs/protected_regular" : "fs/protected_fifos";
	long level = sysctl_number(name);
	struct statx directory;

	if ((!S_ISREG(file->stx_mode) && !S_ISFIFO(file->stx_mode)) || level < 1 ||
	    status_of(walk->directory_fd, NULL, &directory) || !(directory.stx_mode & S_ISVTX) ||
	    file->stx_uid == directory.stx_uid || !(directory.stx_mode & (level > 1 ? 022 : 002)))
		return false;
	return say(
		inquiry,
		"%s belongs to uid %u and lies in a shared sticky directory, so fs.%s = %ld keeps "
		"uid %u from opening it with O_CREAT",
		walk->path.data, file->stx_uid, path_basename(name), level, uid);
}

static bool is_protected(struct inquiry *inquiry, const struct path_use *use,
			 struct path_walk *walk)
{
	const struct credentials *ids = inquiry_credentials(inquiry);
	struct statx file;
	bool has_acl;

	if (walk->end == WALK_PROTECTED_LINK)
		return say(inquiry,
			   "%s is another user's link in a shared sticky directory, so "
			   "fs.protected_symlinks keeps uid %u from following it",
			   buffer_text(&walk->link), ids->fsuid);
	if (walk->end != WALK_FOUND || status_of(walk->fd, NULL, &file) ||
	    file.stx_uid == ids->fsuid)
		return false;
	if (inquiry->error == EACCES)
		return use->creates && call_is(inquiry, "open* creat") &&
		       protects_from_creation(inquiry, walk, &file, ids->fsuid);
	if (!call_is(inquiry, "link*") || use->creates || S_ISDIR(file.stx_mode) ||
	    !inquiry_lacks(inquiry, CAP_FOWNER) || sysctl_number("fs/protected_hardlinks") < 1 ||
	    access_is_allowed(walk->fd, ids, R_OK | W_OK, &has_acl))
		return false;
	say_mode(inquiry, walk->path.data, walk->path.length, walk->fd);
	return say(inquiry, ", so fs.protected_hardlinks keeps uid %u from linking to it",
		   ids->fsuid);
}

bool protection_forbids(struct inquiry *inquiry)
{
	return inquiry_credentials(inquiry) && any_call_path(inquiry, is_protected);
}

static bool is_reached(struct inquiry *inquiry, const struct path_use *use, struct path_walk *walk)
{
	return walk->end == WALK_FOUND || (walk_reached_place(walk) && use->creates);
}

/* Completes a sentence. */
static bool say_confinement(struct inquiry *inquiry)
{
	bool has_landlock = inquiry->facts && inquiry->facts->has_landlock;
	struct buffer label = { 0 };
	long selinux_enforces = 0;

	file_read_number("/sys/fs/selinux/enforce", &selinux_enforces);
	inquiry_read_label(inquiry, &label);

	bool confines = strstr(label.data, " (enforce)") ||
			(selinux_enforces && label.length && !strstr(label.data, "unconfined_"));

	if (confines)
		say(inquiry, "%s confines the process as %s",
		    selinux_enforces ? "SELinux" : "AppArmor", label.data);
	buffer_free(&label);
	if (has_landlock)
		say(inquiry, confines ? ", and Landlock too" : "Landlock confines the process");
	return confines || has_landlock;
}

/* The kernel does not tell which module refused, so this says only what else is ruled out. */
bool security_module_confines(struct inquiry *inquiry)
{
	return !inquiry->is_live && can_judge(inquiry) && any_call_path(inquiry, is_reached) &&
	       say(inquiry, "mode bits and ACLs allow uid %u this, but ",
		   inquiry_credentials(inquiry)->fsuid) &&
	       say_confinement(inquiry);
}

/* For calls on no file, after the rules that know their other reasons. */
bool security_module_refuses(struct inquiry *inquiry)
{
	int family = inquiry->evidence->input.ss_family;
	/* Over IPv6, a router's refusal is EACCES too. */
	bool is_known = family == AF_INET || (family == AF_INET6 && call_is(inquiry, "bind"));

	return (!call_is(inquiry, "bind connect") ||
		(is_known && inquiry_network_member(inquiry, 0))) &&
	       say_confinement(inquiry);
}
