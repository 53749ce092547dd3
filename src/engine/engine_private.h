#pragma once

#include <ttop/engine/engine.h>
#include <ttop/engine/perf_channel.h>

#include "src/process/child.h"

struct source_slot {
	struct source *source;
	const struct event_type *gap_type;
	bool wanted;		/* it is started again on the next target; the control thread's */
	bool running, watching; /* the control thread's */
	bool hooked;		/* it gets callbacks; with the capture lock */
	uint64_t unstored, unstored_since_ns; /* for want of room; with the capture lock */
	_Atomic uint64_t filtered;
	enum source_state state; /* these two with the engine's lock */
	struct error failure;
};

struct engine {
	struct engine_options options;
	struct loop *loop;
	struct store *store;
	struct symbols *symbols;
	struct worker *control;
	struct console *console;
	struct source_slot slots[SOURCE_COUNT];
	pid_t own_pid;
	struct rlimit open_files;

	/* With the capture lock; the control thread, which changes the target, reads it without. */
	struct target target;
	struct threads *threads;
	struct intern_cache strings, stacks;
	struct frame *frames;
	uint64_t wanted_task_hash; /* the latest task that the target's narrowing let through */
	struct child child;
	pid_t waiting_command;
	bool awaits_end; /* the target runs, and its end is looked for */
	uint64_t deadline_ns, next_cpu_check_ns;
	bool has_news;

	/* The control thread's. */
	struct perf_channel *task_channel;
	struct perf_watch *task_watch;
	struct stream command_stream;
	struct id_list online_cpus;
	bool attached, follows_data, shut_down;

	pthread_mutex_t lock; /* for all below; taken after the capture lock */
	pthread_cond_t changed;
	uint64_t changes;
	struct trace_info info;
	struct engine_status status;
	struct name_list notices;
	VECTOR(struct event_type *) types;
	int wake_fd;
	_Atomic uint64_t last_event_ns;
	atomic_bool closing;
};

/* engine.c */
void engine_set_status(struct engine *engine, bool ended, int exit_status);
void engine_set_source_state(struct engine *engine, enum source_id id, enum source_state state,
			     const struct error *failure);
/* Runs @job on the control thread and waits for it. */
void engine_call(struct engine *engine, job_function *job, void *context);

/* engine_target.c, on the control thread */
int engine_attach(struct engine *engine, const struct target *target, struct error *err);
int engine_release_command(struct engine *engine, struct error *err);
void engine_end_command(struct engine *engine);
void engine_detach(struct engine *engine);
/* Opens the task records again, on the same target. */
int engine_reopen_task_records(struct engine *engine, struct error *err);
/* After a round of capture: notices the end of the command or of the target. */
void engine_watch_target(struct engine *engine, uint64_t handled_ns);

/* engine_control.c */
/* Opens everything again if the set of online CPUs has changed. */
void engine_follow_cpus(void *context);

/* source.c, with the capture lock */
/* Marks the gap of events that found no room in the store. */
void source_settle_unstored(struct source_slot *slot);

/* event_type.c */
struct event_type *event_type_copy(const struct event_type *model, uint32_t id);
void event_type_free(struct event_type *type);
