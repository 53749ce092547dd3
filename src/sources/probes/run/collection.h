/* Adds, replaces, keeps and removes the probes of this run. */
#pragma once

#include "probe.h"

/* Opens tracefs on first use, and removes what dead runs left there. */
int probes_prepare(struct probe_source *probes, struct error *err);
struct probe *probes_find(const struct probe_source *probes, const char *key);
/* For a probe of this run, or for one @to_keep. Release it even if this fails. */
int probes_planner(struct probe_source *probes, bool to_keep, struct planner *out,
		   struct error *err);
void planner_release(struct planner *planner);
/* Makes the probe, and arms it if the source runs. It takes the place of @replaced, if any. */
struct probe *probes_add(struct probe_source *probes, const char *text, struct probe *replaced,
			 struct probe_failure *failure);
int probes_remove(struct probe_source *probes, struct probe *probe, struct error *err);
int probe_keep(struct probe *probe, bool keep, struct probe_failure *failure);
