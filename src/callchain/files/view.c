#include "view.h"
#include <limits.h>
#include <linux/capability.h>
#include <stdio.h>
#include <sys/fsuid.h>
#include <sys/syscall.h>
#include <ttop/base/file.h>
#include <ttop/base/memory.h>
#include <ttop/process/target_file.h>
#include <unistd.h>

#define NOBODY 65534

/* The frame's own file or, for a line of a script, the outermost file of its callchain. */
static const struct location *mapped_location(const struct frame_query *query)
{
	const struct location *location = query->line.frame->location;

	for (size_t i = query->stack->depth; !location->inode && i--;)
		location = query->stack->frames[i].location;
	return location->inode && location->object ? location : NULL;
}

static bool root_has_file(pid_t pid, const struct location *location)
{
	int found = target_file_find(pid, location->object);
	struct stat status;
	bool has_it = found >= 0 && !fstat(found, &status) && status.st_ino == location->inode;

	file_close(&found);
	return has_it;
}

const char *target_view_path(const struct target_view *view, const char *path)
{
	size_t length = view->chroot.length;

	if (!length || strncmp(path, view->chroot.data, length))
		return path;
	return !path[length] ? "/" : path[length] == '/' ? path + length : path;
}

static void find_directories(struct target_view *view, pid_t pid)
{
	char link[32], root[PATH_MAX] = "", directory[PATH_MAX] = "";

	snprintf(link, sizeof(link), "/proc/%d/root", pid);
	if (readlink(link, root, sizeof(root) - 1) > 1)
		buffer_add_text(&view->chroot, root);
	snprintf(link, sizeof(link), "/proc/%d/cwd", pid);
	if (readlink(link, directory, sizeof(directory) - 1) > 0)
		buffer_add_text(&view->directory, target_view_path(view, directory));
}

/*
 * Once the process is gone, the root of another in its container, or ttop's, stands for its own
 * only if the very file that it ran is there.
 */
static int find_root(struct target_view *view, const struct frame_query *query)
{
	const struct task *task = query->task;
	const struct location *mapped = mapped_location(query);
	pid_t pid = 0;

	if (query->recorded || query->line.frame->location->kernel || !task)
		pid = getpid();
	else if (proc_lives_since(task->pid, query->time_ns))
		pid = proc_live_thread(task->pid, task->tid);
	if (!pid && mapped && root_has_file(0, mapped))
		pid = getpid();
	if (!pid) {
		pid = task && task->cgroup ? cgroup_first_process(task->cgroup->text) : 0;
		return mapped && pid && root_has_file(pid, mapped) ? target_root_find(pid) : -1;
	}
	find_directories(view, pid);
	return target_root_find(pid);
}

/* The C library's setgroups() would change every thread. */
static bool take_rights(const struct credentials *user)
{
	struct __user_cap_header_struct header = { _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct capabilities[_LINUX_CAPABILITY_U32S_3];

	if (!geteuid()) {
		setfsgid(user->fsgid);
		setfsuid(user->fsuid);
		if (syscall(SYS_setgroups, MIN(user->group_count, CREDENTIALS_MAX_GROUPS),
			    user->groups) ||
		    (uid_t)setfsuid(UID_UNKNOWN) != user->fsuid ||
		    (gid_t)setfsgid((gid_t)-1) != user->fsgid)
			return false;
	}
	if (syscall(SYS_capget, &header, capabilities))
		return false;
	/* Another user's capabilities may be those of a user namespace. */
	for (size_t i = 0; i < ARRAY_SIZE(capabilities); i++)
		capabilities[i].effective &=
			user->fsuid ? 0 : (uint32_t)(user->capabilities >> 32 * i);
	return !syscall(SYS_capset, &header, capabilities);
}

bool target_view_enter(struct target_view *view, const struct frame_query *query)
{
	static const struct credentials nobody = { .fsuid = NOBODY, .fsgid = NOBODY };
	const struct credentials *user =
		query->task && !query->recorded ? task_credentials(query->task) : NULL;

	*view = (struct target_view){ 0 };
	view->root = find_root(view, query);
	/* The running kernel's names come from a file of root's. */
	if (query->line.frame->location->kernel && !query->recorded)
		return view->root >= 0;
	return view->root >= 0 && take_rights(user ?: &nobody);
}

void target_view_free(struct target_view *view)
{
	file_close(&view->root);
	buffer_free(&view->chroot);
	buffer_free(&view->directory);
}
