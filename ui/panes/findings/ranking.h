/* Keeps the findings of the current target up to date, from the histories of all sources. */
#pragma once

#include <ttop/explain/findings.h>

#include "ui/pane.h"

/* It is embedded in the pane's state, and starts zeroed. */
struct ranking {
	struct finding_list list;

	struct findings *findings; /* NULL while it must start again */
	struct history histories[SOURCE_COUNT];
	uint64_t next[SOURCE_COUNT];
	uint64_t since_ns; /* earlier events belong to another target, or another run of it */
	uint64_t checked_ns, due_ns;
	uint64_t target_hash;
	unsigned int command_starts;
	bool is_stale;
};

struct findings_pane {
	struct pane pane;
	struct ranking ranking;
};

static inline struct ranking *ranking_of(struct pane *pane)
{
	return &container_of(pane, struct findings_pane, pane)->ranking;
}

/* Reads events until @deadline_ns. Returns whether more are waiting. */
bool ranking_catch_up(struct pane *pane, uint64_t deadline_ns);
/* Makes it read the histories again, as is needed for another filter. */
void ranking_restart(struct ranking *ranking);
void ranking_free(struct ranking *ranking);
