/* The search for an errno's origin (`w`). The syscall pane's hooks call these. */
#pragma once

#include <ttop/sources/why.h>

#include "ui/pane.h"

/* A zeroed one is idle. */
struct why_panel {
	struct why_status status; /* as of the latest tick */
	bool awaits_answer;
	bool offered;			/* to run the command again... */
	unsigned int offered_sightings; /* ...when the failure had come this often */
};

void why_panel_tick(struct why_panel *panel, struct pane *pane);
/* Handles `w`. */
bool why_panel_act_on_event(struct why_panel *panel, struct pane *pane, const struct event *event,
			    enum action action);
/* Handles Esc while the search waits for the failure to repeat. */
bool why_panel_act(struct why_panel *panel, struct pane *pane, enum action action);
/* Draws which failure the search waits for. */
void why_panel_draw_top(struct why_panel *panel, struct pane *pane, struct rect *area);
/* Adds the kernel functions that led to the errno. They go directly above the callchain. */
void why_panel_describe_event(struct why_panel *panel, struct pane *pane, const struct event *event,
			      bool brief, struct document *document);
void why_panel_release(struct why_panel *panel);
