/* What a failed call wanted of its paths. */
#include <errno.h>
#include <fnmatch.h>
#include <ttop/base/errnos.h>
#include <ttop/base/hash.h>
#include <ttop/explain/path_failure.h>
#include <unistd.h>

static const struct call_use {
	const char *glob;
	struct path_use first;
	bool second_is_created, first_is_text;
} call_uses[] = {
	{ "creat", { .access = W_OK, .creates = true, .follows_last = true } },
	{ "truncate*", { .access = W_OK, .follows_last = true } },
	{ "exec*", { .access = X_OK, .executes = true, .follows_last = true } },
	{ "ch[dr][io][ro]*", { .access = X_OK, .follows_last = true } },
	{ "inotify_add_watch", { .access = R_OK, .follows_last = true } },
	{ "connect", { .access = W_OK, .follows_last = true } },
	{ "bind", { .creates = true } },
	{ "mk*", { .creates = true } },
	{ "unlink*", { .removes = true } },
	{ "rmdir", { .removes = true } },
	{ "rename*", { .removes = true }, .second_is_created = true },
	{ "link*", { 0 }, .second_is_created = true },
	{ "symlink*", { 0 }, .second_is_created = true, .first_is_text = true },
	{ "readlink*", { 0 } },
	{ "l[sgcr]*", { 0 } },
	{ "llistxattr", { 0 } },
	{ "*", { .follows_last = true } },
};

/* A Unix socket's address is a path too. */
static const char *first_path(const struct event *event)
{
	struct value path = event_role(event, ROLE_PATH), subject = event_role(event, ROLE_SUBJECT);
	const char *name = event->type->name;

	if (path.kind == VALUE_STRING)
		return value_text(path);
	if (name && (!strcmp(name, "connect") || !strcmp(name, "bind")) &&
	    value_is_string(subject) && value_text(subject)[0] == '/')
		return value_text(subject);
	return NULL;
}

static int error_of(const struct event *event)
{
	const char *name = value_text(event_role(event, ROLE_ERRNO));

	return name ? errno_parse(name) : 0;
}

bool path_failure_applies(const struct event *event)
{
	static const int errors[] = { ENOENT, ENOTDIR, EACCES, EPERM,  ELOOP,
				      EROFS,  ENOSPC,  EEXIST, EISDIR, ENOTEMPTY };
	const char *path = first_path(event);
	bool is_whole = path && *path && fnmatch("*...", path, 0);
	int error = is_whole && event->task && event->type->name ? error_of(event) : 0;

	for (size_t i = 0; i < ARRAY_SIZE(errors); i++)
		if (error == errors[i])
			return true;
	return false;
}

static char *make_absolute(const char *path, const char *base)
{
	if (!path || (*path != '/' && (!base || *base != '/')))
		return NULL;
	return xasprintf("%s/%s", *path == '/' ? "" : base, path);
}

static bool mentions(const struct event *event, const char *flag)
{
	for (size_t slot = 0; slot < event_value_count(event); slot++) {
		struct value value = event_value(event, slot);

		if (value.kind == VALUE_TEXT && strstr(value_text(value), flag))
			return true;
	}
	return false;
}

static void add_flags(struct path_use *use, const struct event *event)
{
	bool both = mentions(event, "RDWR");

	if (!mentions(event, "|PATH")) {
		use->access |=
			both || mentions(event, "RDONLY") || mentions(event, "R_OK") ? R_OK : 0;
		use->access |=
			both || mentions(event, "WRONLY") || mentions(event, "W_OK") ? W_OK : 0;
	}
	use->access |= mentions(event, "X_OK") ? X_OK : 0;
	use->creates |= mentions(event, "CREAT");
	use->follows_last &= !mentions(event, "NOFOLLOW") && !mentions(event, "|EXCL");
}

void path_failure_init(struct path_failure *failure, const struct event *event)
{
	const struct task *task = event->task;
	const char *base = value_text(event_field(event, "cwd")), *container;
	const struct call_use *call = call_uses;

	*failure = (struct path_failure){ .error = error_of(event),
					  .pid = task->pid,
					  .tid = task->tid,
					  .time_ns = event->time_ns };
	failure->in_container = task->cgroup && cgroup_container(task->cgroup->text, &container);
	failure->has_credentials = task_credentials(task);
	if (failure->has_credentials)
		failure->credentials = *task_credentials(task);
	while (fnmatch(call->glob, event->type->name, 0))
		call++;
	failure->uses[0] = call->first;
	add_flags(&failure->uses[0], event);
	if (!call->first_is_text)
		failure->uses[0].path = make_absolute(first_path(event), base);
	/* The two paths of an *at() call can have different bases, and only one is known. */
	if (call->second_is_created)
		failure->uses[1] = (struct path_use){
			make_absolute(value_text(event_field(event, "newname")),
				      strstr(event->type->name, "at") ? NULL : base),
			.creates = true,
		};
}

void path_failure_free(struct path_failure *failure)
{
	for (size_t i = 0; i < ARRAY_SIZE(failure->uses); i++)
		free(failure->uses[i].path);
}

uint64_t path_failure_key(const struct event *event)
{
	uint64_t key = hash_add(event->task->shared.hash, event->type->id);

	for (size_t slot = 0; slot < event_value_count(event); slot++)
		if (value_is_string(event_value(event, slot)))
			key = hash_add(key, value_hash(event_value(event, slot)));
	return key;
}
