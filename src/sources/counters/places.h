/* A target in the terms of perf_event_open(): whole CPUs, threads or cgroups. */
#pragma once

#include <ttop/engine/for_sources.h>
#include <ttop/formats/count_sheet.h>

/* Something to open each counter on, once for each of the sheet's CPUs. */
struct place {
	pid_t tid;	 /* ANY_THREAD for whole CPUs and for a cgroup */
	size_t thread;	 /* the index of the sheet's thread that gets the counts */
	uint64_t cgroup; /* its inode number, or 0 */
	char *path;	 /* of the cgroup's directory */
};

struct place_list {
	VECTOR_FIELDS(struct place);
};

/* On the control thread: sets the CPUs and threads that the sheet's breakdown needs. */
int places_choose(struct engine *engine, struct count_sheet *sheet, struct place_list *places,
		  struct error *err);
/* Whether the sheet counts cgroups. They come and go, so places_choose() leaves them out. */
bool places_are_cgroups(const struct target *target, const struct count_sheet *sheet);
/* Adds the outermost cgroups that the target wants now. */
void places_find_cgroups(const struct target *target, struct place_list *places);
void places_free(struct place_list *places);
