/* Snapshots. Their content is fixed when the key is pressed, and another thread writes it. */
#pragma once

#include "ui/screen/screen.h"

enum save_scope {
	SAVE_EVENT,
	SAVE_VIEW,
	SAVE_HISTORY,
	SAVE_SCOPE_COUNT,
};

enum save_format {
	SAVE_TEXT,
	SAVE_JSON,
	SAVE_FOLDED,
	SAVE_PPROF,
	SAVE_TRACE_JSON,
	SAVE_RECORDING,
	SAVE_PANE_FORMAT, /* the pane's extra_format */
};

struct save_request {
	enum save_scope scope;
	enum save_format format;
	const struct event *event; /* for SAVE_EVENT */
	const char *path;
	bool numbers_name; /* an existing file makes it choose another name, instead of asking */
};

/* The outcome becomes a notice. */
void save_start(struct screen *screen, const struct save_request *request);
/* "ttop-DATE-TIME" and @suffix. The caller frees it. */
char *save_default_name(const char *suffix);

/* The inspector's whole text for one event. */
void save_format_event(struct screen *screen, const struct event *event, struct buffer *out);
/* If @event is NULL, these two save or copy the view. */
void save_snapshot(struct screen *screen, const struct event *event);
void save_to_clipboard(struct screen *screen, const struct event *event);
