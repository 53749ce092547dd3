/* The perf events that report the steps of faults. Opened and closed on the control thread. */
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

struct sampler;

struct sampler *sampler_open(const struct sampler_options *options, struct error *err);
void sampler_disable(struct sampler *sampler);
/* NULL is fine. */
void sampler_close(struct sampler *sampler);
/* Whether the kernel tells which faults end in a signal. */
bool sampler_sees_signals(const struct sampler *sampler);
