/* What the command line tells the screen. */
#pragma once

#include <ttop/engine/options.h>
#include <ttop/formats/report.h>

struct diff;
struct replay;

struct ui_options {
	struct engine *engine;
	struct replay *replay; /* NULL for a live run */
	enum source_id first_pane;
	bool shows_findings;	      /* at first, in place of that pane */
	const char *filter;	      /* for the first pane */
	struct report_options report; /* the first pane's view */
	const struct id_list *relay;  /* the processes that carry the screen to the user */
	bool mouse;
	/* Of another run with this one. It takes the place of the findings. */
	const struct diff *diff;
	bool diff_by_time;
};
