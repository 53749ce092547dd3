/* Sums the calls that were counted but lost their rows, by process, call and errno. */
#pragma once

#include <ttop/base/map.h>
#include <ttop/event/event.h>
#include <ttop/kernel/proc.h>

struct lost_total {
	uint64_t count, order;
	pid_t pid;
	char comm[COMM_SIZE], name[40], error[24];
};

struct lost_totals {
	VECTOR_FIELDS(struct lost_total);
};

/* For an event with EVENT_LOST_ROWS. The values of @sums are released with free(). */
void lost_totals_add(struct map *sums, const struct event *event);
/* Largest first. The caller frees the vector. */
struct lost_totals lost_totals_sorted(const struct map *sums);
