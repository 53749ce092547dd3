/* The open descriptors behind a sheet. One thread at a time uses a meter; a zeroed one is closed.
 */
#pragma once

#include <ttop/sources/counters.h>

#include "names.h"
#include "places.h"

struct meter {
	struct count_sheet sheet;
	struct target target;
	struct place_list places;
	struct core_pmu_list cores;
	VECTOR(struct gauge *) gauges; /* one for each of the sheet's counters */
	bool at_exec;		       /* the kernel starts the counters, when the command does */
};

/* On the control thread: opens and starts the counters. A failure leaves the meter closed. */
int meter_open(struct meter *meter, struct engine *engine, const struct counters_config *config,
	       struct error *err);
void meter_close(struct meter *meter);

/* These leave the other counters running. */
int meter_add(struct meter *meter, const struct counter *counter, struct error *err);
void meter_remove(struct meter *meter, size_t index);

/* Counts the target's cgroups that have appeared, and lets go of those that are gone. */
int meter_follow_cgroups(struct meter *meter, struct error *err);
/* Opens the counters again on threads that the kernel has detached them from. */
int meter_reopen_threads(struct meter *meter, const struct id_list *tids, struct error *err);
/* Brings the sheet's readings and elapsed time up to now. */
void meter_read(struct meter *meter);
void meter_stop(struct meter *meter);
