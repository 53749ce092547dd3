/* The threads as they are: a look about twice a second, and one at each end of the trace. */
#pragma once

#include "src/sources/time/state.h"

struct time_now *time_now_alloc(struct time_source *time);
void time_now_free(struct time_now *now);

/* On the control thread, while the backend is open. */

void time_now_start(struct time_now *now);
/* Disables the backend, and begins the last look at once. */
void time_now_disable(struct time_now *now);
/* Emits the waits that have not ended. */
void time_now_stop(struct time_now *now);

/* In capture. */
void time_now_after_round(struct time_now *now, uint64_t handled_ns);
