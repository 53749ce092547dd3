/* What the engine publishes. Any thread may read it, and never waits for capture. */
#pragma once

#include <ttop/event/source_class.h>
#include <ttop/event/store.h>
#include <ttop/process/target.h>

enum source_state {
	SOURCE_OFF,
	SOURCE_STARTING,
	SOURCE_RUNNING,
	SOURCE_STOPPING,
	SOURCE_FAILED,
};

struct source_status {
	enum source_state state;
	bool traces_target; /* it was started while the target ran, and not switched off since */
	struct error failure;
	struct totals totals;
};

struct engine_status {
	bool ended;    /* the target is gone, or capture was stopped */
	bool recorded; /* the events come from a recording */
	bool failed;   /* see engine_fail() */
	pid_t command; /* while it runs, else 0 */
	unsigned int command_starts;
	bool command_is_root;
	uint64_t lost_task_records;
	size_t left_out; /* descendants that the screen can offer to take in */
	int exit_status; /* as a shell reports it, if the command ended by itself; else -1 */
};

struct store *engine_store(struct engine *engine);
struct source *engine_source(struct engine *engine, enum source_id id);
struct trace_info engine_info(struct engine *engine);
struct engine_status engine_status(struct engine *engine);
struct source_status engine_source_status(struct engine *engine, enum source_id id);
struct target engine_copy_target(struct engine *engine);
/* Now; in a recording, and once capture has ended, the time of the last event. */
uint64_t engine_time(struct engine *engine);
/*
 * The store has all events before this time, which trails while capture is behind or waits for a
 * cause. UINT64_MAX in a recording, and once the last event is there.
 */
uint64_t engine_complete_time(struct engine *engine);
/* The command's terminal, with COMMAND_OWN_TERMINAL; see ttop/process/console.h. */
struct console *engine_console(struct engine *engine);

/* Counts changes: new events, new names, a stop. Waits for one beyond @seen, or the deadline. */
uint64_t engine_wait_for_change(struct engine *engine, uint64_t seen, uint64_t deadline_ns);
/* Has the next change make engine_wake_fd() readable. False if one beyond @seen has come. */
bool engine_wake_at_change(struct engine *engine, uint64_t seen);
