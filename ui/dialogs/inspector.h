/* One event in full. */
#pragma once

#include "ui/pane.h"

/* The pane's own inspector if it has one, else the shared one. */
void inspector_open(struct screen *screen, const struct event *event);
void inspector_open_shared(struct screen *screen, const struct event *event);

/*
 * Handles the keys that any dialog on one event has: t, s, S, y, the pane's act_on_event(), and `a`
 * and D on @line, which may be NULL. Returns whether the action was used.
 */
bool event_act(struct screen *screen, const struct event *event, const struct stack_line *line,
	       enum action action);

bool event_can_ask_why(const struct screen *screen, const struct event *event);

/* For a pane's own inspector. Files are read in the background, so ask again at each frame. */

/* Its task, time, user, CPU and duration, in one line. */
void event_format_origin(struct screen *screen, const struct event *event, struct text *out);
/* The event's summary and origin. */
void inspector_add_head(struct screen *screen, const struct event *event,
			struct document *document);
/* Command line, parents, user and cgroup. */
void inspector_add_process(struct screen *screen, const struct event *event,
			   struct document *document);
/* Up to @rows lines of source around @line, if the file is there. Returns whether it is. */
bool inspector_add_source(struct screen *screen, const struct event *event,
			  const struct stack_line *line, int rows, struct document *document);
/* The same, or how to get its debug file, and a @title. Returns whether there is anything. */
bool inspector_add_frame(struct screen *screen, const struct event *event,
			 const struct stack_line *line, int rows, struct text *title,
			 struct document *document);
/* @line may be NULL for these two. */
bool frame_lacks_debug_file(const struct stack_line *line);
void frame_fetch_debug_file(struct screen *screen, const struct stack_line *line);
/* The head, the pane's part, the callchain and the process. */
void inspector_add_all(struct screen *screen, const struct event *event, int width,
		       struct document *document);

/* The short form under a view. @event may be NULL; @is_chosen means that it stays selected. */
void preview_draw(struct screen *screen, const struct event *event, struct rect area,
		  bool is_chosen);
