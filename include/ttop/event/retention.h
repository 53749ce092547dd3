/* For a reader that may come back to events which its cursor has passed. Any thread. */
#pragma once

#include <stdint.h>

struct store;

/* Despite store_forget_when_read(), events from @time_ns on stay while the budget allows. */
void store_keep_from(struct store *store, uint64_t time_ns);
/* The time of the latest event that was evicted; 0 if none was. */
uint64_t store_evicted_until(struct store *store);
