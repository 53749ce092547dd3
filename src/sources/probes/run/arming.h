/* Switches probes on and off. Records come through perf, or through an ftrace instance. */
#pragma once

#include "probe.h"

int probe_arm(struct probe *probe, struct probe_failure *failure);
void probe_disarm(struct probe *probe);
void probes_close_channels(struct probe_source *probes);
