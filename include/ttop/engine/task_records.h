/* The kernel's records of forks, execs, mappings and exits, which feed the process model. */
#pragma once

#include <ttop/base/error.h>

struct engine;

/* On the control thread: follows data mappings too, until the target changes. */
int engine_follow_data_mappings(struct engine *engine, struct error *err);
