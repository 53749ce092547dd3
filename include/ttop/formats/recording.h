/* Recordings: every source's events in a file that opens anywhere. See docs/recording-format.md. */
#pragma once

#include <ttop/engine/status.h>
#include <ttop/formats/output.h>

/* --rotate SIZE,COUNT. The newest part is FILE, and the older ones are FILE.1, FILE.2 and so on. */
struct rotation {
	size_t bytes;
	unsigned int count;
};

int rotation_parse(const char *text, struct rotation *rotation, struct error *err);
/* The name of the part that has @age newer ones, for the caller to free. */
char *rotation_part_path(const char *path, unsigned int age);

/*
 * Both sinks ask @engine for the thread map, the CPU map and the sources' configuration when they
 * begin. It may be NULL.
 */

/* Opens @path now; "-" is standard output, unless that is a terminal. @rotation may be NULL. */
struct sink *recording_sink_open(struct engine *engine, const char *path,
				 const struct rotation *rotation, struct error *err);
/* Borrows @output. */
struct sink *recording_sink_alloc(struct engine *engine, struct output *output);

/* Saves the history, unless it is empty, under the user's state directory. The last few stay. */
int recording_rescue(struct engine *engine, struct error *err);
/* The path of the newest rescued recording that no call has returned yet, or NULL. Free it. */
char *recording_take_rescued(void);

enum replay_state {
	REPLAY_READING,
	REPLAY_WHOLE,
	/* In these states the engine has had a notice, and every event before the damage. */
	REPLAY_CUT,
	REPLAY_DAMAGED,
};

struct replay_status {
	enum replay_state state;
	uint64_t read_bytes, total_bytes; /* the total is 0 for a pipe */
	uint64_t events;		  /* gaps included, quiet ones not */
	/* Of the events so far. Only a whole recording knows how many the live run filtered. */
	struct totals totals;
};

struct replay;

/*
 * Reads the head of @path, or of standard input for "-", and waits for it if need be. It may also
 * be a file of perf record.
 */
struct replay *replay_open(const char *path, struct error *err);
/* The same for a descriptor, which it takes over. @name is for messages. */
struct replay *replay_open_fd(int fd, const char *name, struct error *err);
/* The bit set of the sources that ran when the recording began. */
unsigned int replay_sources(const struct replay *replay);
/* Such a file has samples, but neither waits nor looks at the threads. */
bool replay_is_of_perf(const struct replay *replay);
/* The field that weighs its samples in place of their duration, if they have none; else NULL. */
const char *replay_weight(const struct replay *replay);
/* The whole head for people: a line "KEY: VALUE" for each property, escaped. */
const char *replay_description(const struct replay *replay);
/*
 * Calls engine_start_recorded() and feeds @engine from a thread, which holds back for cursors that
 * exist by now. Its last acts are loop_flush(), the final status and engine_request_stop().
 */
void replay_start(struct replay *replay, struct engine *engine);
/* Any thread. */
struct replay_status replay_status(struct replay *replay);
/* Stops the thread at once. Call it before engine_free(). NULL is fine. */
void replay_free(struct replay *replay);
