/*
 * A pane shows one source's events through views. Filter, search, inspector and saving are shared.
 */
#pragma once

#include <ttop/aggregate/groups.h>
#include <ttop/event/filter.h>
#include <ttop/explain/searches.h>
#include <ttop/formats/output.h>

#include "screen/screen.h"
#include "widgets/document.h"
#include "widgets/table.h"

#define MAX_TALLIES 2
#define MAX_VIEWS 8

struct view;
struct view_class;

struct event_column {
	struct column column;
	const char *field; /* a name that aggregate/field.h knows, or "time" */
	enum style style;
	/* Optional, in place of the field's own text. */
	void (*format)(struct text *out, const struct event *event);
	bool shows_repeats; /* the stream adds a row's repeat count or path search here */
	bool shows_key;	    /* only what the rows of a group share: a descriptor without its file */
};

/* A row has one of these two. */
void column_format_container(struct text *out, const struct event *event);
void column_format_cgroup(struct text *out, const struct event *event);

/* Columns that most panes have. */
#define COLUMN_TIME                                                  \
	{                                                            \
		{ "TIME", 4, 18, .drop_rank = 2 }, "time", STYLE_DIM \
	}
#define COLUMN_THREAD                                            \
	{                                                        \
		{ "PROCESS", 10, 23, .shrinks = true }, "thread" \
	}
#define COLUMN_COMM                                           \
	{                                                     \
		{ "COMMAND", 7, 16, .shrinks = true }, "comm" \
	}
#define COLUMN_PID                                          \
	{                                                   \
		{ "PID", 3, 8, .align_right = true }, "pid" \
	}
#define COLUMN_CONTAINER                                               \
	{                                                              \
		{                                                      \
			"CONTAINER",                                   \
			9,                                             \
			40,                                            \
			.cut_start = true,                             \
			.drop_rank = 1,                                \
			.hides_if_empty = true,                        \
			.shrinks = true                                \
		},                                                     \
			"container", .format = column_format_container \
	}
#define COLUMN_PLACE                                                                           \
	{                                                                                      \
		{ "CGROUP", 6, 24, .drop_rank = SPARE_ROOM_RANK + 1, .hides_if_empty = true }, \
			"place", .format = column_format_cgroup                                \
	}
#define COLUMN_CALLER                                                     \
	{                                                                 \
		{ "CALLER", 10, 0, .drop_rank = 1 }, "caller", STYLE_CODE \
	}

/* Events with equal values in all its columns' fields make one row of the top view. */
struct grouping {
	const char *name;			  /* "call site" */
	struct event_column keys[MAX_GROUP_KEYS]; /* up to the first without a field */
	struct event_column example;		  /* optional: of the group's latest event */
	const char *hidden_key; /* optional: one more field, which has no column */
};

/* One more count for each group, such as its major faults. */
struct tally {
	const char *title;
	bool (*counts)(const struct event *event);
};

/* Only the size and the columns are required. */
struct pane_class {
	bool starts_by_adding; /* its source has nothing to trace until the user adds something */
	size_t size;	       /* of the zeroed state, which begins with a struct pane */

	/* The stream's columns, up to the first without a title. */
	const struct event_column *columns;
	/*
	 * Up to the first without a name. The first is the default, and defines "like" for + and -.
	 */
	const struct grouping *groupings;
	struct tally tallies[MAX_TALLIES];
	/* Its events are stretches of time. While their duration is summed, no count is shown. */
	bool divides_time;
	/*
	 * In the order of `v`, up to the first NULL. None means stream, top, tree and flame graph.
	 */
	const struct view_class *views[MAX_VIEWS];

	void (*init)(struct pane *pane);
	void (*release)(struct pane *pane);
	/* About twenty times a second, also while another pane is shown. */
	void (*tick)(struct pane *pane);

	/* Narrows the views beyond the filter. Call pane_rescan() when its answers change. */
	bool (*accepts)(struct pane *pane, const struct event *event);
	/*
	 * Whether an accepted event takes no row of the plain stream, since every healthy program
	 * has it. @place tells what became of its search.
	 */
	bool (*is_noise)(struct pane *pane, const struct event *event, struct search_place place);
	/* The user has settled on a filter. */
	void (*filter_chosen)(struct pane *pane);

	/* Adds to the header's second line; call text_separate() first. */
	void (*describe_state)(struct pane *pane, struct text *line);
	/* What an empty pane waits for, or what to press. Shared code adds why a source failed. */
	void (*describe_empty)(struct pane *pane, struct document *document);
	/* Draws above the view, such as a list of probes, and takes those rows off @area. */
	void (*draw_top)(struct pane *pane, struct rect *area);

	/* Gets each action before the view and the shared code do. Returns whether it was used. */
	bool (*act)(struct pane *pane, enum action action);
	/* Adds the pane's hints, which come before the view's in the key bar. */
	void (*add_hints)(struct pane *pane, struct hints *hints);

	/*
	 * More about an event, before its callchain: for the preview if @brief, else the inspector.
	 */
	void (*describe_event)(struct pane *pane, const struct event *event, bool brief,
			       struct document *document);
	/* Opens a dialog of its own in place of the shared inspector. */
	void (*inspect)(struct pane *pane, const struct event *event);
	/* An action in the shared inspector, or on the selected row, that concerns the event. */
	bool (*act_on_event)(struct pane *pane, const struct event *event, enum action action);
	/* More text after the event in a snapshot or copy of that one event. */
	void (*save_event)(struct pane *pane, const struct event *event, struct buffer *out);
	/*
	 * Optional: one more format for `S`, such as "perf.data". write() runs on another thread.
	 */
	struct extra_format {
		const char *name, *suffix;
		int (*write)(struct engine *engine, struct output *output, struct error *err);
	} extra_format;
	/* Handles `a` on a callchain line of any pane. Only one pane has this. */
	void (*add_at_frame)(struct pane *pane, const struct event *event,
			     const struct stack_line *line);
};

/* A line of sources.def. */
struct pane_entry {
	const struct pane_class *class;
	enum source_id source;
	const char *key, *title;
};

struct pane {
	const struct pane_class *class;
	const struct pane_entry *entry;
	struct screen *screen;
	struct engine *engine;
	struct source *source;
	struct source_status status; /* as of the latest tick */

	struct history history; /* frozen while paused */
	bool paused;
	uint64_t now_ns; /* the current time for the views; frozen while paused */
	char *filter_text;
	struct filter *filter;
	char *sum; /* the field that weighs events; NULL to count them */
	struct searches searches;
	bool missing_only;

	/* Only pane.c and the screen use the rest. */
	const struct view_class *const *view_classes;
	struct view *views[MAX_VIEWS]; /* made when first shown */
	size_t view_index;
	VECTOR(struct view *) drilled; /* drill-downs over the shown view, innermost last */
	uint64_t decided_ns;	       /* earlier tries have found their file, or failed */
	struct history unfrozen;       /* while paused, for the views that go on counting */
	uint64_t delivered_at_pause;
	double rate;
	uint64_t rate_since_ns, rate_since_count;
};

/* Whether the events come from a recording, so that nothing can be traced. */
bool pane_is_recorded(const struct pane *pane);
struct view *pane_view(struct pane *pane);
/* Shows the pane's view of this class. */
void pane_show_view(struct pane *pane, const struct view_class *class);
/*
 * The event of the selected row, or NULL. It is valid until the next tick: event_copy() keeps it.
 */
const struct event *pane_selected_event(struct pane *pane);
/* Builds all views again from the history. */
void pane_rescan(struct pane *pane);
/* NULL or "" clears the filter. On a mistake it stays as it was. */
int pane_set_filter(struct pane *pane, const char *text, size_t *column, struct error *err);
/* Whether the views show time in place of counts; see divides_time. */
bool pane_shows_time(const struct pane *pane);
/* @field is copied, and may be NULL. */
void pane_set_sum(struct pane *pane, const char *field);

/* Which events a drilled-down stream shows. */
struct scope {
	bool (*holds)(const struct scope *scope, const struct event *event, uint64_t number);
	struct view *parent;
	uint64_t key;
	bool unfolded; /* shows repeats and path searches as separate rows */
};

/* Opens a stream of some of the events over the current view. Esc returns. */
void pane_drill_down(struct pane *pane, const struct scope *scope, const char *title);
