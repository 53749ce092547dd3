/* What a source may ask of the engine, besides the channels that read the kernel. */
#pragma once

#include <ttop/engine/capture.h>
#include <ttop/engine/control.h>
#include <ttop/engine/current_target.h>
#include <ttop/engine/event_types.h>
#include <ttop/engine/notices.h>
#include <ttop/engine/options.h>
#include <ttop/engine/source.h>
#include <ttop/engine/source_slots.h>
#include <ttop/engine/status.h>
#include <ttop/engine/task_records.h>
