/* Finds the cgroup above a task that has run into a limit, in the unified hierarchy. */
#pragma once

#include <ttop/base/buffer.h>
#include <ttop/process/task.h>

struct cgroup_limit {
	int path_length; /* its path is this much of the task's */
	long limit;
};

/* Each finds the innermost such cgroup, and returns false if there is none. */
bool cgroup_pids_reached(struct cgroup_limit *found, const struct task *task);
bool cgroup_memory_reached(struct cgroup_limit *found, const struct task *task);

/* The CPUs of its cpuset, such as "0-3,8". False if there is none. */
bool cgroup_read_cpus(struct buffer *out, const struct task *task);
