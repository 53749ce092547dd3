#pragma once

#include <ttop/event/source_class.h>

/* On the control thread: starts a source and waits for it, unless it runs. */
int engine_start_source(struct engine *engine, enum source_id id, struct error *err);
