/* --last and --save-on: keeps recent events in memory, and saves them when something happens. */
#pragma once

#include <signal.h>
#include <ttop/event/filter.h>
#include <ttop/formats/recording.h>

/* Asks for a save. All threads must block it, and nothing else may take it. */
#define FLIGHT_SAVE_SIGNAL SIGUSR1

/* All of it is borrowed. */
struct flight_options {
	const char *path; /* the saved files get their directory and names from it */
	uint64_t last_ns;
	struct filter *save_on; /* may be NULL */
	struct filter *filter;	/* chooses the events that are saved; NULL for all */
	struct rotation limits; /* of each file, and their number; zeroed for the defaults */
};

/* Fails if no file could be made beside the path. It makes none yet. */
struct sink *flight_sink_open(struct engine *engine, const struct flight_options *options,
			      struct error *err);
