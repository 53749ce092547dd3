/*
 * Slow changes (starting a source, adding a probe, a new target) run one at a time on the control
 * thread, so that they hold up neither capture nor the screen. Any thread may ask for one. These
 * calls return at once; a failure becomes a notice and the source's status.
 */
#pragma once

#include <ttop/base/thread.h>
#include <ttop/event/source_class.h>
#include <ttop/process/target.h>

void engine_switch_source(struct engine *engine, enum source_id id, bool on);
/* Stops the running sources and starts them on a copy of @target, or on the same one if NULL. */
void engine_retarget(struct engine *engine, const struct target *target);
/* Stops capture, as --for does. */
void engine_request_stop(struct engine *engine);
/* Runs @job on the control thread, where a source's start and stop run. */
void engine_post(struct engine *engine, job_function *job, void *context);
