/* The engine's parts. Each is private to one file, which the others ask through these calls. */
#pragma once

#include <stdatomic.h>
#include <ttop/base/thread.h>
#include <ttop/engine/source.h>

struct console;
struct target;

/* The pointers are set by engine_alloc(), and do not change. */
struct engine {
	struct engine_options *options;
	struct loop *loop;
	struct store *store;
	struct symbols *symbols;
	struct threads *threads;
	struct worker *control_thread;

	struct notices *notices;
	struct status *status;
	struct event_types *types;
	struct interning *interning;
	struct backlog *backlog;
	struct current_target *target;
	struct emission *emission;
	struct attachment *attachment;
	struct command_run *command;
	struct reattachment *reattachment;
	struct source_slots *slots;
	struct control *control;
};

/* options.c: a copy with the defaults filled in, for free(). */
struct engine_options *options_complete(const struct engine_options *given);

/* notices.c: any thread. */
struct notices *notices_alloc(void);
void notices_free(struct notices *notices);
bool notices_have_failure(const struct engine *engine);
/* Makes engine_wake_fd() readable. */
void notices_wake_reader(struct engine *engine);

/* status.c: any thread. */
struct status *status_alloc(const struct engine_options *options);
void status_free(struct status *status);
void status_note_change(struct engine *engine);
/* Returns the new total. */
uint64_t status_add_lost_task_records(struct engine *engine, uint64_t count);
void status_set_ended(struct engine *engine, bool ended);
void status_set_target(struct engine *engine, const struct target *target);
void status_set_left_out(struct engine *engine, size_t count);
/* Takes over @console, which is the same for every command. */
void status_set_console(struct engine *engine, struct console *console);
void status_command_started(struct engine *engine, pid_t pid, bool is_root);
/* @exit_status is -1 if ttop ends the command; the one that was set before then stays. */
void status_command_ended(struct engine *engine, int exit_status);
void status_set_last_event(struct engine *engine, uint64_t time_ns);
/* With @holds_events, some were captured that are not in the store yet. */
void status_set_complete(struct engine *engine, uint64_t time_ns, bool holds_events);
/* Relative times count from this call. */
void status_restart_clock(struct engine *engine);

/* event_types.c */
struct event_types *event_types_alloc(void);
void event_types_free(struct event_types *types);

/* interning.c: in capture. */
struct interning *interning_alloc(void);
void interning_free(struct interning *interning);
void interning_collect(struct interning *interning);

/* target/current_target.c: on the control thread. */
struct current_target *current_target_alloc(void);
void current_target_free(struct current_target *current);
/* Keeps a copy, and marks the threads that it names. */
void current_target_set(struct engine *engine, const struct target *target);
/* The command has been forked and waits for its exec. @keeper, of its terminal, is never traced. */
void current_target_set_command(struct engine *engine, pid_t pid, pid_t keeper);
void current_target_stop_waiting(struct engine *engine);
/* Adds the processes of -p and, with --children, the descendants that /proc shows now. */
void current_target_list_processes(struct engine *engine, struct id_list *pids);
/* Whether the kernel's task records follow the target. */
void current_target_set_attached(struct engine *engine, bool attached);
bool current_target_is_attached(const struct engine *engine);

/* backlog.c: in capture. */
struct backlog *backlog_alloc(size_t max_stack);
void backlog_free(struct backlog *backlog);
/* Room for the callchain that is being unwound. The calls below overwrite it. */
struct frame *backlog_frames(struct backlog *backlog);
/* A stand-in for the stack that continues @kernel with @user, for which unwind_try() has failed. */
const struct stack *backlog_defer_stack(struct engine *engine, const struct stack *kernel,
					const struct address_space *space,
					const struct user_stack *user);
/* Stores an event, or keeps it until its own stack and all earlier ones are whole. */
void backlog_append(struct engine *engine, const struct event *head, const struct value *values,
		    size_t count);
/* Waits until all is stored. Returns @stack, or the whole one that it stands for. */
const struct stack *backlog_flush(struct engine *engine, const struct stack *stack);
/* Stores what it can; with @wait, all. Returns whether events were stored since the last call. */
bool backlog_advance(struct engine *engine, bool wait);
/* Returns the time before which all stacks are unwound. */
uint64_t backlog_end_round(struct backlog *backlog, uint64_t handled_ns);

/* emission.c: in capture. */
struct emission *emission_alloc(struct engine *engine);
/* Marks the gap of the events of @source, a struct source, that found no room in the store. */
void emission_report_unstored(void *source);
/* Lets readers see the round's events; with @wait, also those that need a table to be read. */
void emission_publish(struct engine *engine, bool wait);
/* The time of the oldest event that a source holds back; UINT64_MAX if there is none. */
uint64_t emission_oldest_held(const struct engine *engine);
/* Any thread. */
uint64_t emission_filtered(const struct engine *engine, enum source_id id);

/* target/attach.c: on the control thread. */
struct attachment *attachment_alloc(void);
int engine_attach(struct engine *engine, const struct target *target, struct error *err);
void engine_detach(struct engine *engine);
/* Opens the task records again, on the same target. */
int engine_reopen_task_records(struct engine *engine, struct error *err);

/* target/descendants.c: on the control thread. */
/* Names the descendants that attaching has left out. */
void descendants_report_left_out(struct engine *engine);
/* Names the processes that the command left running. @engine is a struct engine. */
void descendants_report_survivors(void *engine);

/* target/command.c: on the control thread. */
struct command_run *command_run_alloc(void);
int engine_fork_command(struct engine *engine, struct error *err);
/* Capture is to stop at @deadline_ns, or never if that is 0. */
void engine_set_deadline(struct engine *engine, uint64_t deadline_ns);
int engine_release_command(struct engine *engine, struct error *err);
void engine_end_command(struct engine *engine);

enum target_state {
	TARGET_IDLE, /* not started, or gone */
	TARGET_RUNS,
	TARGET_DONE, /* capture is to stop; returned once */
};

/* In capture, after each round: notices the end of the command, of the target or of --for. */
enum target_state engine_check_target(struct engine *engine);

/* reattach.c */
struct reattachment *reattachment_alloc(void);
void reattachment_free(struct reattachment *reattachment);
/* In capture. */
void reattachment_mark_gaps(struct engine *engine, struct thread *thread, uint64_t time_ns);
void reattachment_after_round(struct engine *engine);

/* source_slots.c: on the control thread. @sources is a bit set of ids. */
struct source_slots *source_slots_alloc(struct engine *engine);
void source_slots_free(struct source_slots *slots);
void source_slots_stop(struct engine *engine, unsigned int sources);
/* Stops a source, which then stays off on the next target. */
void source_slots_switch_off(struct engine *engine, enum source_id id);
/* Starts those that were stopped without being switched off. */
void source_slots_restart(struct engine *engine);
void source_slots_watch_while_off(struct engine *engine);
void source_slots_check(struct engine *engine);
/* In capture. */
void source_slots_after_round(struct engine *engine, uint64_t handled_ns);
thread_observer source_slots_thread_changed;

/* control.c */
struct control *control_alloc(void);
void control_free(struct control *control);
/* In capture. */
void control_after_round(struct engine *engine, uint64_t handled_ns);
