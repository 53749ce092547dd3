/* kprobe_multi on entries and returns. On the control thread, outside capture. */
#pragma once

#include <ttop/engine/perf_channel.h>

struct edge_probes;

/* Samples hold a struct edge_record. NULL sets @err to what is missing. */
struct edge_probes *edge_probes_open(struct engine *engine,
				     const struct perf_channel_options *options, struct error *err);
void edge_probes_close(struct edge_probes *probes);

void edge_probes_follow(struct edge_probes *probes, pid_t tid);
/* Adds the functions at these ftrace addresses. */
int edge_probes_attach(struct edge_probes *probes, const unsigned long *addresses, size_t count,
		       struct error *err);
