/* Joins the steps of each thread's fault. All of It runs in capture. */
#pragma once

#include <ttop/base/map.h>

#include "src/sources/faults/fault.h"

/* Zero it, and set the first four members. */
struct tracker {
	struct source *source;
	void (*on_fault)(void *context, struct thread *thread, const struct fault *fault);
	void *context;
	bool crashes_only;

	/* The command, if only its exit status can tell of a crash; else 0. */
	pid_t command_pid;
	struct map threads;
	VECTOR(struct fault *) spares;
	uint64_t swept_ns;
};

void tracker_step(struct tracker *tracker, struct thread *thread, const struct fault_step *step);
/* After an exit or an exec. */
void tracker_end_thread(struct tracker *tracker, struct thread *thread, bool exited);
/* Gives up on faults that will not be served. */
void tracker_sweep(struct tracker *tracker, uint64_t now_ns);
/* Reports the faults that are still open, and forgets everything. */
void tracker_finish(struct tracker *tracker);
