/*
 * The BPF program sends what it has copied for a signal just before perf samples that signal. Only
 * perf knows whether the thread is the target's, so the copy waits here. It runs in capture.
 */
#pragma once

#include <ttop/base/map.h>
#include <ttop/kernel/perf.h>

#include "src/sources/faults/fault.h"

/* A zeroed one is empty. */
struct signal_copies {
	struct map by_thread;
	struct signal_copy *taken;
};

void signal_copies_add(struct signal_copies *copies, const struct perf_sample *sample);
/* Gives the signal in @step its copy, if it has one. That is valid until the next call. */
void signal_copies_take(struct signal_copies *copies, pid_t tid, struct fault_step *step);
void signal_copies_free(struct signal_copies *copies);
