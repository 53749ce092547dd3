/* The screen's state, and how the terminal's loop or a test drives it. */
#pragma once

#include "ui/pane_private.h"
#include "ui/ui_options.h"

#define KEPT_NOTICES 32
#define FILTER_PROMPT "Filter"

struct notice {
	char *text;
	uint64_t until_ns;
};

struct prompt_history {
	const char *purpose;
	struct name_list lines;
};

struct screen {
	struct ui_options options;
	struct trace_info info;
	struct engine_status status;
	struct pane *panes[SOURCE_COUNT], *findings, *pane;
	struct tab {
		struct pane *pane;
		int end; /* as last drawn, for the mouse */
	} tabs[SOURCE_COUNT + 1];
	size_t tab_count;
	VECTOR(struct dialog *) dialogs;
	VECTOR(struct job *) jobs;
	VECTOR(struct notice) notices; /* oldest first */
	VECTOR(struct prompt_history *) histories;
	struct lookups *lookups;
	char *search;
	bool hides_preview, needs_frame;
	uint64_t seen_changes;
	unsigned int seen_renamings;
	uint64_t fatal_seen[SOURCE_COUNT];
	bool has_unseen_fatal[SOURCE_COUNT];

	/* As last drawn, for the mouse. */
	struct rect view_area;

	/* Requests that run.c carries out, since it owns the terminal. */
	enum screen_request {
		REQUEST_NONE,
		REQUEST_QUIT,
		REQUEST_REPAINT,
		REQUEST_SUSPEND,
		REQUEST_CONSOLE,
	} request;
	struct buffer to_terminal; /* control sequences that curses does not know */
};

/* drive.c */
struct screen *screen_alloc(const struct ui_options *options, const struct pane_entry *entries);
void screen_free(struct screen *screen);
/* Does a few milliseconds of what is due. Returns whether more is waiting. */
bool screen_tick(struct screen *screen);
void screen_key(struct screen *screen, int key);
void screen_click(struct screen *screen, int x, int y);

/* screen.c */
/* Also closes the dialogs that are open. @pane may be NULL. */
void screen_switch_to(struct screen *screen, struct pane *pane);
/* NULL if none is open. */
struct dialog *screen_top_dialog(const struct screen *screen);

/* frame.c: returns how many cells changed. */
int screen_draw(struct screen *screen);

/* jobs.c */
/* Hands finished jobs to their owners. */
void jobs_collect(struct screen *screen);
/* Waits for those that cannot hang, and abandons the rest. */
void jobs_end(struct screen *screen);
size_t jobs_that_may_hang(const struct screen *screen);

/* actions.c: what a key does on a pane. */
void screen_act(struct screen *screen, enum action action, int key);

/* dialogs/ */
void help_open(struct screen *screen);
void search_prompt_open(struct screen *screen);
void filter_prompt_open(struct pane *pane);
/* Narrows the filter to rows like the selected one, or to all others. */
void filter_like_selected(struct pane *pane, bool keep);
void group_prompt_open(struct pane *pane);
void sum_picker_open(struct pane *pane);
void target_picker_open(struct screen *screen);
/* Traces the terminal's relay, or spares it again. */
void target_add_children(struct screen *screen);
void target_toggle_relay(struct screen *screen);
/* @act gets the keys that concern the selected event, and returns whether it used them. */
typedef bool event_action(struct screen *screen, const struct event *event, enum action action);
void thread_dialog_open(struct screen *screen, const struct event *event, event_action *act);
/* @event is the one that the user looks at, or NULL. */
void save_dialog_open(struct screen *screen, const struct event *event);
