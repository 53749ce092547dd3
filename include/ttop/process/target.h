/* Whom ttop traces. All sources share one target. */
#pragma once

#include <ttop/base/buffer.h>
#include <ttop/base/error.h>
#include <ttop/base/vector.h>
#include <ttop/process/task.h>

/* A zeroed one is the whole system. It owns its lists and strings. */
struct target {
	struct name_list command;
	char *run_as;
	struct id_list pids, tids;
	bool all;      /* the whole system even though there is a command */
	bool children; /* also descendants that exist at attach, or that outlive the command */

	/* Filters: a task must pass each one that is set. */
	struct id_list cpus;
	struct id_list uids; /* effective */
	char *comm_glob;
	char *cgroup, *unit, *container, *pod;
	bool container_is_name; /* it could be the start of an id, but a container is called so */

	/* Processes left out beside ttop itself: those that carry its screen to the user. */
	struct id_list spared;
};

struct target target_copy(const struct target *target);
void target_free(struct target *target);

/* Refuses dead processes, absent CPUs and the like. */
int target_check(const struct target *target, struct error *err);
/* "system", "pid 871", "cat /tmp/absent", with what narrows it; escaped. */
void target_describe(const struct target *target, struct buffer *out);

/* Whether it starts from all tasks, rather than from a command, -p or -t. */
bool target_is_system(const struct target *target);
/* With -a, -p or -t, a command only sets how long the trace lasts. */
bool target_traces_command(const struct target *target);
/* Whether the trace can last as long as the command's descendants: also with -a --children. */
bool target_tracks_command(const struct target *target);
bool target_narrows_cgroup(const struct target *target);

/* Adds the descendants that the processes of -p and -t have now, except @spared ones. */
void target_list_descendants(const struct target *target, struct id_list *pids);
/* Sets @spared to the processes in @relay that are part of the target but not named by it. */
void target_spare(struct target *target, const struct id_list *relay);

/* Sets the cgroup from a path with or without the mount point, or the unit from its short name. */
void target_set_cgroup(struct target *target, const char *path);
void target_set_unit(struct target *target, const char *name);
/* From a name, a glob, or the start of an id. It may look at the containers that run. */
void target_set_container(struct target *target, const char *name);

/* The filters one by one; target_wants_task() applies all but the one on CPUs. */
bool target_wants_cpu(const struct target *target, int cpu);
bool target_wants_comm(const struct target *target, const char *comm);
/* @tid is a thread in it, or 0. */
bool target_wants_cgroup(const struct target *target, const char *path, pid_t tid);
/* Sets @wanted for @task's cgroup. Returns whether that holds for all tasks in it, for good. */
bool target_settles_cgroup(const struct target *target, const struct task *task, bool *wanted);
bool target_wants_task(const struct target *target, const struct task *task);
