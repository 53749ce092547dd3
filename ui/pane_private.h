/* The part of a pane's interface that only the screen and the views use. */
#pragma once

#include "view.h"

/* One for each source, up to the first without a class. */
extern const struct pane_entry pane_entries[];

/* @usual_views, MAX_VIEWS of them, serve a class that lists none. */
struct pane *pane_alloc(struct screen *screen, struct engine *engine,
			const struct pane_entry *entry,
			const struct view_class *const *usual_views);
/* Shows a new view of @class over the current one. */
struct view *pane_push_view(struct pane *pane, const struct view_class *class);
void pane_free(struct pane *pane);

/* Catches up with the engine until @deadline_ns. Returns whether work is left. */
bool pane_tick(struct pane *pane, uint64_t deadline_ns);
/* How much of the history the shown view has looked at, in percent. */
int pane_progress(struct pane *pane);

void pane_set_paused(struct pane *pane, bool paused);
/* @step is 1 or -1. */
void pane_cycle_view(struct pane *pane, int step);
/* Leaves a drilled-down view, if one is shown. */
bool pane_drill_up(struct pane *pane);
/* The pane's groupings, or a plain one. */
const struct grouping *pane_groupings(const struct pane_class *class);
/* Adds the header's description of the view and the pane: "top by call site, failing". */
void pane_describe(struct pane *pane, struct text *line);

/* pane_draw.c */
/* Returns where the view was drawn. */
struct rect pane_draw(struct pane *pane, struct rect area, bool with_preview);
/* After frames of its events have been renamed. */
void pane_take_new_names(struct pane *pane);
