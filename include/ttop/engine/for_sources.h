/* What a source may ask of the engine, besides the channels that read the kernel. */
#pragma once

#include <ttop/engine/capture.h>
#include <ttop/engine/control.h>
#include <ttop/engine/current_target.h>
#include <ttop/engine/event_types.h>
#include <ttop/engine/notices.h>
#include <ttop/engine/options.h>
#include <ttop/engine/status.h>

/* On the control thread. */

/* Makes the process model follow data mappings too, from now until the target changes. */
int engine_follow_data_mappings(struct engine *engine, struct error *err);
/* Starts a source now, unless it runs. */
int engine_start_source(struct engine *engine, enum source_id id, struct error *err);
