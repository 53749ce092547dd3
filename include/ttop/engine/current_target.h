/* The target that the engine is attached to. */
#pragma once

#include <ttop/process/target.h>

struct engine;

/* On the control thread, or in capture. */

const struct target *engine_target(const struct engine *engine);
/* The command's pid while it waits to be executed: trace it from its exec on. Else 0. */
pid_t engine_waiting_command(const struct engine *engine);

/* On the control thread. */

/* Adds the threads that a target other than the whole system has now, offspring included. */
void engine_list_target_threads(struct engine *engine, struct id_list *tids);
