/* For a replay, which stores events with engine_append() in a capture_call(). */
#pragma once

#include <ttop/engine/capture.h>
#include <ttop/event/trace_info.h>

/* In place of engine_start(): the events will come from a recording, made as @info says. */
void engine_start_recorded(struct engine *engine, const struct trace_info *info);
