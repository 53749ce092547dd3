/* A view reads the pane's history in short slices, so that no key has to wait for it. */
#pragma once

#include "pane.h"

/* Only name, size and draw() are required. */
struct view_class {
	const char *name;
	size_t size; /* of the zeroed state, which begins with a struct view */
	/* It is drawn even before any event has come. */
	bool always_draws;
	/* It is made with its pane, so it keeps what a flood pushes out of the history. */
	bool counts_from_start;
	/* It weighs events by the pane's sum, and also gets those that stand for lost rows. */
	bool adds_up;
	/* It leaves out the events that the pane's is_noise() picks. */
	bool skips_noise;
	/* It is drawn from all sources or from two runs, so no list of events stands for it. */
	bool saves_only_text;

	void (*init)(struct view *view);
	/* Forgets all events. It is called before the view is freed, too. */
	void (*clear)(struct view *view);
	void (*release)(struct view *view);

	/* Whether add() must wait until an event's callchain has its names. */
	bool (*needs_names)(struct view *view);
	/*
	 * Each event that the pane accepts, and each gap, in order. Valid until settle() returns.
	 */
	void (*add)(struct view *view, const struct event *event, uint64_t number);
	/* After each run of add(), and after the history has moved on. */
	void (*settle)(struct view *view);
	/*
	 * A frozen view keeps showing the same rows, while add() goes on counting during a pause.
	 */
	void (*freeze)(struct view *view, bool frozen);

	void (*draw)(struct view *view, struct rect area);
	/* "by call site": after its name in the header. */
	void (*describe)(struct view *view, struct text *line);
	void (*add_hints)(struct view *view, struct hints *hints);
	/* Returns whether the action was used. An unused ACTION_OPEN inspects selected(). */
	bool (*act)(struct view *view, enum action action);
	/* Takes the fields of `B`, up to the first NULL, in place of the top view. */
	void (*group_by)(struct view *view, const char *const keys[MAX_GROUP_KEYS]);
	/* A click, in rows and columns of what draw() was given. */
	void (*click)(struct view *view, int x, int y);

	/* The event of the selected row, or NULL. A view that has this gets a preview. */
	const struct event *(*selected)(struct view *view);
	/*
	 * For a view of functions: the selected one, and an event whose callchain has it; or NULL.
	 */
	const struct event *(*selected_frame)(struct view *view, struct stack_line *line);
	/* Whether the selection moves by itself. */
	bool (*follows)(struct view *view);
	/*
	 * Selects the next match in @direction, 1 or -1; 0 is forward, the selected row included.
	 */
	bool (*find)(struct view *view, const char *text, int direction);
	/*
	 * Writes the filter for rows like the selected one. By default the first grouping gives it.
	 */
	void (*format_like)(struct view *view, struct buffer *filter);
	/* The view as plain text. Without it, a snapshot lists the events. */
	void (*save)(struct view *view, struct buffer *out);
};

struct view {
	const struct view_class *class;
	struct pane *pane;
	uint64_t scanned;  /* the number of the next event to look at */
	uint64_t accepted; /* events given to add(), gaps aside */
	uint64_t missed;   /* events that left the history unseen, once it had caught up */
	uint64_t noise;	   /* events that it left out as such */
	bool has_gaps, awaits_names, caught_up, frozen;
	struct scope scope;
	char *title; /* of a drilled-down view */
};

extern const struct view_class stream_view, top_view, tree_view, flame_view;

/* Builds this view again from the history. */
void view_rescan(struct view *view);
/* Whether the view shows this event of the pane's history. */
bool view_accepts(struct view *view, const struct event *event, uint64_t number);
