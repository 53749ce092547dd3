/* The perf events that report the steps of faults. Opened and closed on the control thread. */
#pragma once

#include "sampler_options.h"

struct sampler;

struct sampler *sampler_open(const struct sampler_options *options, struct error *err);
/* In capture. NULL is fine. */
void sampler_after_round(struct sampler *sampler, uint64_t handled_ns);
void sampler_disable(struct sampler *sampler);
/* NULL is fine. */
void sampler_close(struct sampler *sampler);
/* Whether the kernel tells which faults end in a signal. */
bool sampler_sees_signals(const struct sampler *sampler);
