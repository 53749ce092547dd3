/* The probe pane. */
#pragma once

#include <ttop/sources/probes.h>

#include "ui/view.h"

struct editor;

struct probes_pane {
	struct pane pane;
	struct probe_overview *overview; /* NULL at first, and for a recording */
	struct scroller scroller;
	struct table table;
	char *wanted_label;			/* of a new probe, to select it when it is listed */
	VECTOR(struct probe_request *) pending; /* their outcomes are yet to be shown */
	struct editor *editor;			/* while it is open */
};

extern const struct pane_class probes_pane;
extern const struct view_class probe_list_view, probe_histogram_view;

static inline struct probes_pane *probes_pane_of(struct pane *pane)
{
	return container_of(pane, struct probes_pane, pane);
}

/* Asks the source, and shows the outcome when it comes. */
static inline void probes_pane_ask(struct probes_pane *self, enum probe_action action,
				   const char *key, const char *text)
{
	vector_push(&self->pending, probes_request(self->pane.source, action, key, text));
}

/* list.c */

size_t probe_list_count(const struct probes_pane *self);
const struct probe_row *probe_list_selected(const struct probes_pane *self);
/* Takes over @overview, and keeps the selection on its probe. */
void probe_list_update(struct probes_pane *self, struct probe_overview *overview);
void probe_list_draw(struct probes_pane *self, struct rect area);

/* editor.c. @definition fills the form, and may be NULL; @replaced is a probe's key, or NULL. */

void editor_open(struct probes_pane *self, const char *definition, const char *replaced);
void editor_tick(struct editor *editor);

/* at_frame.c */

void probe_add_at_frame(struct pane *pane, const struct event *event,
			const struct stack_line *line);

/* sets.c */

void probe_set_prompt_save(struct probes_pane *self);
void probe_set_prompt_load(struct probes_pane *self);
