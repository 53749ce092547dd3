/*
 * The engine owns the target, the sources, the capture loop and the store.
 *
 * Slow changes (starting a source, adding a probe, a new target) run one at a time on its control
 * thread, so that they hold up neither capture nor the screen.
 */
#pragma once

#include <ttop/base/thread.h>
#include <ttop/engine/loop.h>
#include <ttop/engine/source.h>
#include <ttop/event/store.h>
#include <ttop/process/target.h>

/* --allow */
enum allowance {
	ALLOW_GO_RETURN = 1 << 0,
	ALLOW_MANY_FUNCTIONS = 1 << 1,
	ALLOW_HIGH_RATE = 1 << 2,
};

enum command_streams {
	COMMAND_INHERITS,
	COMMAND_STDOUT_TO_STDERR,
	COMMAND_OWN_TERMINAL,
};

struct engine_options {
	const struct source_class *classes[SOURCE_COUNT];
	const void *configs[SOURCE_COUNT];
	size_t max_stack;     /* 0: no callchains */
	size_t ring_bytes;    /* for each CPU; 0: by the number of CPUs */
	size_t history_bytes; /* 0: the default */
	unsigned int allowed;
	enum clock_style clock;
	enum command_streams command_streams;
	bool interactive; /* there is a screen */
	bool debuginfod;
	const char *vmlinux;
	const char *command_line; /* ttop's own */
	uint64_t duration_ns;	  /* after which capture stops; 0 for no limit */
	/* Optional: the last word in engine_start(), when the sources run but no command does yet.
	 */
	int (*approve_start)(void *context, struct engine *engine, struct error *err);
	void *context;
};

enum source_state {
	SOURCE_OFF,
	SOURCE_STARTING,
	SOURCE_RUNNING,
	SOURCE_STOPPING,
	SOURCE_FAILED,
};

struct source_status {
	enum source_state state;
	struct error failure;
	struct totals totals;
};

struct engine_status {
	bool ended;    /* the target is gone, or capture was stopped */
	bool recorded; /* the events come from a recording */
	bool failed;   /* see engine_fail() */
	pid_t command; /* while it runs, else 0 */
	bool command_is_root;
	int exit_status; /* as a shell reports it, if the command ended by itself; else -1 */
};

struct engine *engine_alloc(const struct engine_options *options, struct error *err);
/* Stops first if need be. Release histories, cursors and copies of events before. */
void engine_free(struct engine *engine);

/*
 * Attaches to a copy of @target, starts the sources in the bit set @sources, and lets a command
 * run. It returns when all of that has worked or none of it.
 */
int engine_start(struct engine *engine, const struct target *target, unsigned int sources,
		 struct error *err);
/* Stops the sources and ends the command. All events are in the store when it returns. */
void engine_stop(struct engine *engine);

/* Any thread. These return at once; a failure becomes a notice and the source's status. */

void engine_switch_source(struct engine *engine, enum source_id id, bool on);
/* Stops the running sources and starts them on a copy of @target, or on the same one if NULL. */
void engine_retarget(struct engine *engine, const struct target *target);
/* Stops capture, as --for does. */
void engine_request_stop(struct engine *engine);
/* Runs @job on the control thread, where a source's start and stop run. */
void engine_post(struct engine *engine, job_function *job, void *context);

/* Any thread. */

const struct engine_options *engine_options(const struct engine *engine);
struct source *engine_source(struct engine *engine, enum source_id id);
struct store *engine_store(struct engine *engine);
struct loop *engine_loop(struct engine *engine);
struct trace_info engine_info(struct engine *engine);
struct engine_status engine_status(struct engine *engine);
struct source_status engine_source_status(struct engine *engine, enum source_id id);
struct target engine_copy_target(struct engine *engine);
/* Now; in a recording, and once capture has ended, the time of the last event. */
uint64_t engine_time(struct engine *engine);

/* A copy of @model, names included, that lives as long as the engine. */
const struct event_type *engine_add_type(struct engine *engine, const struct event_type *model);

/* Adds the names that a filter can use with the types so far. */
void engine_list_fields(struct engine *engine, struct name_list *names);

/* One line for the user: standard error in batch, the status line on the screen. */
void engine_notice(struct engine *engine, const char *format, ...) PRINTF_LIKE(2);
/* A notice, after which a batch run stops with exit status 1. */
void engine_fail(struct engine *engine, const struct error *err);
/* The oldest notice, for the caller to free; NULL if there is none. */
char *engine_take_notice(struct engine *engine);
/* Readable after a notice or a change of status, until engine_take_notice() has returned NULL. */
int engine_wake_fd(const struct engine *engine);

/* Counts changes: new events, new names, a stop. Waits for one beyond @seen, or the deadline. */
uint64_t engine_wait_for_change(struct engine *engine, uint64_t seen, uint64_t deadline_ns);
void engine_note_change(struct engine *engine);

/* The command's terminal, with COMMAND_OWN_TERMINAL; see ttop/process/console.h. */
struct console *engine_console(struct engine *engine);

/* For sources: on the control thread, or with the capture lock. */

const struct target *engine_target(const struct engine *engine);
/* The command's pid while it waits to be executed: trace it from its exec on. Else 0. */
pid_t engine_waiting_command(const struct engine *engine);
/* The ring size for one CPU that --buffer or the default asks for. */
size_t engine_ring_bytes(const struct engine *engine);

/* For sources: on the control thread. */

/* Adds the threads that a target other than the whole system has now, offspring included. */
void engine_list_target_threads(struct engine *engine, struct id_list *tids);
/* Makes the process model follow data mappings too, from now until the target changes. */
int engine_follow_data_mappings(struct engine *engine, struct error *err);
/* Starts a source now, unless it runs. */
int engine_start_source(struct engine *engine, enum source_id id, struct error *err);

/* For sources: with the capture lock. */

struct threads *engine_threads(struct engine *engine);
struct symbols *engine_symbols(struct engine *engine);

/* In place of engine_start(): the events will come from a recording, made as @info says. */
void engine_start_recorded(struct engine *engine, const struct trace_info *info);
/*
 * Stores a recorded event, with the capture lock. Strings come from source_string(), stacks from
 * engine_intern_stack(). Readers see it after loop_flush().
 */
void engine_append_recorded(struct engine *engine, const struct event *head,
			    const struct value *values, size_t count);
const struct stack *engine_intern_stack(struct engine *engine, const struct frame *frames,
					size_t depth, enum stack_end end);
