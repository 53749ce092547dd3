/* For a view that draws a tree of its own as flame_view does. */
#pragma once

#include "call_tree.h"

struct flame_look {
	/* A box's style, and a @sign before its label. */
	enum style (*mark_box)(struct view *view, const struct call_node *node, const char **sign);
	/* The caption's figures for the selected box. */
	void (*add_figures)(struct view *view, const struct call_node *node, struct text *figures);
};

struct flame_box {
	struct call_node *node;
	int x, width, depth;
};

/* Such a view begins with this, and may use the functions of flame_view. */
struct flame_view {
	struct call_view calls;
	const struct flame_look *look;
	struct call_node *zoomed;	/* it fills the width; NULL for the root */
	VECTOR(struct flame_box) boxes; /* depth first, and so from left to right at each depth */
	int width;
	struct scroller depths;
};

void flame_draw(struct flame_view *flame, struct rect area);
