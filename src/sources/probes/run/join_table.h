/* A synthetic event's starts wait in a kernel table, which drops them when it is full. */
#pragma once

#include "probe.h"

/* Marks a gap for the starts that a synthetic event has had no room for since the last call. */
void probe_report_dropped_starts(struct probe *probe);
