/* The perf events that report the steps of faults. Opened and closed on the control thread. */
#pragma once

#include "fault.h"

typedef void step_handler(void *context, struct thread *thread, const struct fault_step *step);

struct watch_request {
	struct source *source;
	struct faults_config config;
	bool crashes_only; /* as cheaply as can be */
	step_handler *on_step;
	void *context;
};

struct watches;

struct watches *watches_open(const struct watch_request *request, struct error *err);
void watches_disable(struct watches *watches);
/* NULL is fine. */
void watches_close(struct watches *watches);
/* Whether the kernel tells which faults end in a signal. */
bool watches_see_signals(const struct watches *watches);
