/* Callchains merged by function: what the tree and the flame graph share. */
#pragma once

#include <ttop/base/map.h>

#include "ui/view.h"

struct call_node {
	struct call_node *parent;
	VECTOR(struct call_node *) children;
	uint64_t key; /* of the whole path to it */
	uint64_t total, uncounted;
	char *label; /* escaped */
	enum call_role {
		CALL_ROOT,
		CALL_PROCESS,
		CALL_USER,
		CALL_KERNEL,
		CALL_EVENT,
	} role;
	const struct event *example;
	struct stack_line line; /* in the example's callchain */
	enum {
		FOLD_UNDECIDED,
		FOLD_OPEN,
		FOLD_SHUT,
	} fold;
};

/* Both views begin with this, and use the functions below as their own. */
struct call_view {
	struct view view;
	bool callees_first;
	struct call_node root, *selected;

	VECTOR(struct call_node *) nodes, touched;
	struct map by_key, leaves;
	struct event_copies examples;
	VECTOR(struct stack_line) lines;
};

static inline struct call_view *call_view_of(struct view *view)
{
	return container_of(view, struct call_view, view);
}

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

/* Puts the largest child first. */
void call_node_sort_by_total(struct call_node *node);
double call_node_share(const struct call_view *calls, const struct call_node *node);
