#include "cgroup_limits.h"

#include <ttop/base/file.h>
#include <ttop/base/text.h>

/* The number in a file of the cgroup, or on its line that starts with @key; -1 if there is none. */
static long read_number(const struct task *task, int length, const char *file, const char *key)
{
	struct buffer text = { 0 };
	long number = -1;

	file_read(&text, 4 * KIB, "%s%.*s/%s", cgroup_mount_point(), length, task->cgroup->text,
		  file);
	for (char *rest = text.data, *line; number < 0 && (line = strsep(&rest, "\n"));)
		if (starts_with(line, key) && strspn(line + strlen(key), "0123456789"))
			number = strtol(line + strlen(key), NULL, 10);
	buffer_free(&text);
	return number;
}

static bool has_cgroup(const struct task *task)
{
	return task->cgroup && *task->cgroup->text == '/' && cgroup_mount_point();
}

typedef bool limit_test(const struct task *task, int length, long limit);

static bool find(struct cgroup_limit *found, const struct task *task, const char *file,
		 limit_test *is_reached)
{
	if (!has_cgroup(task))
		return false;

	const char *path = task->cgroup->text;

	for (const char *end = path + task->cgroup->length; end > path;
	     end = memrchr(path, '/', end - path)) {
		found->path_length = (int)(end - path);
		found->limit = read_number(task, found->path_length, file, "");
		if (found->limit >= 0 && is_reached(task, found->path_length, found->limit))
			return true;
	}
	/* The root of a container's cgroup namespace has limits too. */
	found->path_length = 1;
	found->limit = read_number(task, found->path_length, file, "");
	return found->limit >= 0 && is_reached(task, found->path_length, found->limit);
}

/* The tasks may have ended since, so a peak counts too, if a fork has been refused. */
static bool has_no_pids_left(const struct task *task, int length, long limit)
{
	return read_number(task, length, "pids.current", "") >= limit ||
	       (read_number(task, length, "pids.peak", "") >= limit &&
		(read_number(task, length, "pids.events", "max ") > 0 ||
		 read_number(task, (int)task->cgroup->length, "pids.events", "max ") > 0));
}

static bool has_run_out_of_memory(const struct task *task, int length, long limit)
{
	return read_number(task, length, "memory.events.local", "oom ") > 0;
}

bool cgroup_pids_reached(struct cgroup_limit *found, const struct task *task)
{
	return find(found, task, "pids.max", has_no_pids_left);
}

bool cgroup_memory_reached(struct cgroup_limit *found, const struct task *task)
{
	return find(found, task, "memory.max", has_run_out_of_memory);
}

/* A cgroup without the controller has the set of its parent. */
bool cgroup_read_cpus(struct buffer *out, const struct task *task)
{
	if (!has_cgroup(task))
		return false;

	const char *path = task->cgroup->text;

	for (const char *end = path + task->cgroup->length; end;
	     end = memrchr(path, '/', end - path))
		if (!file_read_line(out, 4 * KIB, "%s%.*s/cpuset.cpus.effective",
				    cgroup_mount_point(), (int)(end - path), path))
			return out->length;
	return false;
}
