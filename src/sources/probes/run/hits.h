/* Makes events from records, and one event from a call's entry and return. In capture. */
#pragma once

#include "probe.h"

void probes_on_sample(void *context, void *reader, const struct perf_sample *sample);
void probes_on_record(void *context, const struct ftrace_record *record);
void probe_forget_calls(struct probe *probe);
void probe_forget_thread(struct probe *probe, pid_t tid);
