/* A target in the terms of perf_event_open(): whole CPUs, threads or cgroups. */
#pragma once

#include <ttop/engine/for_sources.h>
#include <ttop/formats/count_grid.h>

/* Something to open each counter on, once for each of the grid's CPUs. */
struct count_scope {
	pid_t tid;	 /* ANY_THREAD for whole CPUs and for a cgroup */
	size_t thread;	 /* the index of the grid's thread that gets the counts */
	uint64_t cgroup; /* its inode number, or 0 */
	char *path;	 /* of the cgroup's directory */
};

struct count_scope_list {
	VECTOR_FIELDS(struct count_scope);
};

/* On the control thread: sets the CPUs and threads that the grid's breakdown needs. */
int scopes_choose(struct engine *engine, struct count_grid *grid, struct count_scope_list *scopes,
		  struct error *err);
/* Whether the grid counts cgroups. They come and go, so scopes_choose() leaves them out. */
bool scopes_are_cgroups(const struct target *target, const struct count_grid *grid);
/* Adds the outermost cgroups that the target wants now. */
void scopes_find_cgroups(const struct target *target, struct count_scope_list *scopes);
void scopes_free(struct count_scope_list *scopes);
