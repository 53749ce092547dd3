/* Asks this machine about its containers. Any thread but the screen's; answers are remembered. */
#pragma once

#include <ttop/base/vector.h>
#include <ttop/process/container.h>

/*
 * The chain of the cgroup at @path, with a reference. @tid is a thread in it, or 0. If the path
 * tells of no container, that thread's cgroups in the old hierarchies may.
 */
const struct string *container_chain_find(const char *path, pid_t tid);
/* Whether two tasks in the cgroup at @path, which is no container's, may be in different ones. */
bool cgroup_may_hide_containers(const char *path);

struct container_chains {
	VECTOR_FIELDS(const struct string *);
};

/* Adds the chain of each container that has a process now. */
void container_chains_list(struct container_chains *chains);
void container_chains_free(struct container_chains *chains);
