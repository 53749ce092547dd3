/* Hits, rates and costs of all dynamic events, and the guard against a costly probe. */
#pragma once

#include "probe.h"

/* Counts, enforces the budget and publishes an overview. */
void probes_measure(struct probe_source *probes);
/* Any thread: has the control thread do that, if it is time. */
void probes_measure_soon(struct probe_source *probes);
/* Whom a probe would affect. The caller frees it. */
char *probes_describe_affected(struct probe_source *probes, const struct probe_plan *plan);
