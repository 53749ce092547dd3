/* The screen, as the command line sees it. */
#pragma once

#include <ttop/engine/options.h>

struct replay;

struct ui_options {
	struct engine *engine;
	struct replay *replay; /* NULL for a live run */
	enum source_id first_pane;
	const char *filter;	     /* for the first pane */
	const struct id_list *relay; /* the processes that carry the screen to the user */
	bool mouse;
};

/* Runs until the user quits, @signal_fd is readable, or the terminal is gone. */
int ui_run(const struct ui_options *options, int signal_fd, struct error *err);
