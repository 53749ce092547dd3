/* Which faults to read, and where their steps go. */
#pragma once

#include "src/sources/faults/fault.h"

typedef void step_handler(void *context, struct thread *thread, const struct fault_step *step);

struct sampler_options {
	struct source *source;
	struct faults_config config;
	bool crashes_only; /* the pane is off: sample only what a crash needs */
	step_handler *on_step;
	void *context;
};
