/* What the tree view and the flame graph share. */
#pragma once

#include <ttop/aggregate/tree.h>

#include "ui/view.h"

/* Both views begin with this, and use the functions below as their own. */
struct call_view {
	struct view view;
	struct tree tree;
	struct call_node *selected;
};

static inline struct call_view *call_view_of(struct view *view)
{
	return container_of(view, struct call_view, view);
}

void call_view_init(struct view *view, bool callees_first);
/* Before drawing: builds the tree again if the runtime's frames have been opened or folded. */
void call_view_follow_folding(struct view *view);
void call_view_clear(struct view *view);
bool call_view_needs_names(struct view *view);
void call_view_add(struct view *view, const struct event *event, uint64_t number);
void call_view_settle(struct view *view);
void call_view_describe(struct view *view, struct text *line);
const struct event *call_view_selected_frame(struct view *view, struct stack_line *line);
void call_view_format_like(struct view *view, struct buffer *filter);
void call_view_save(struct view *view, struct buffer *out);
/* Selects the next match, depth first, and unfolds the way to it. */
bool call_view_find(struct view *view, const char *text, int direction);

/* Turns callers first into callees first, or back. */
void call_view_invert(struct call_view *calls);
/* Opens the stream of the events that pass through @node. */
void call_view_drill_down(struct call_view *calls, const struct call_node *node);
