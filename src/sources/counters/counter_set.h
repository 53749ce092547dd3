/* The perf descriptors that fill a grid. It is not thread-safe. A zeroed set is closed. */
#pragma once

#include <ttop/sources/counters.h>

#include "names.h"
#include "scopes.h"

struct counter_set {
	struct count_grid grid;
	struct target target;
	struct count_scope_list scopes;
	struct core_pmu_list cores;
	VECTOR(struct open_counter *) opened; /* one for each of the grid's counters */
	bool at_exec; /* the kernel starts the counters, when the command does */
};

/* On the control thread: opens and starts the counters. A failure leaves the counter set closed. */
int counter_set_open(struct counter_set *set, struct engine *engine,
		     const struct counters_config *config, struct error *err);
void counter_set_close(struct counter_set *set);

/* These leave the other counters running. */
int counter_set_add(struct counter_set *set, const struct counter *counter, struct error *err);
void counter_set_remove(struct counter_set *set, size_t index);

/* Counts the target's cgroups that have appeared, and closes those that are gone. */
int counter_set_follow_cgroups(struct counter_set *set, struct error *err);
/* Opens the counters again on threads that the kernel has detached them from. */
int counter_set_reopen_threads(struct counter_set *set, const struct id_list *tids,
			       struct error *err);
/* Closes what the last of those calls opened. Their counts stay. */
void counter_set_take_back_threads(struct counter_set *set);
/* Brings the grid's readings and elapsed time up to now. */
void counter_set_read(struct counter_set *set);
void counter_set_stop(struct counter_set *set);
