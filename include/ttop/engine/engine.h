/*
 * The engine joins the target, the sources, the capture loop and the store. This header is for the
 * session, which decides its life. The screen uses control.h and status.h, sources for_sources.h,
 * and a replay recorded.h.
 */
#pragma once

#include <ttop/engine/options.h>
#include <ttop/process/target.h>

struct engine *engine_alloc(const struct engine_options *options, struct error *err);
/* Stops first if need be. Release histories, cursors and copies of events before. */
void engine_free(struct engine *engine);

/*
 * Attaches to a copy of @target, starts the sources in the bit set @sources, and lets a command
 * run. It returns when all of that has worked or none of it.
 */
int engine_start(struct engine *engine, const struct target *target, unsigned int sources,
		 struct error *err);
/* Stops the sources and ends the command. All events are in the store when it returns. */
void engine_stop(struct engine *engine);
