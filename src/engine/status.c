/* The published state of a run. Its lock is never held while another is taken. */
#include <stdio.h>
#include <ttop/base/units.h>
#include <ttop/engine/options.h>
#include <ttop/engine/recorded.h>
#include <ttop/engine/status.h>
#include <ttop/process/console.h>

#include "engine_private.h"

struct status {
	pthread_mutex_t lock;
	pthread_cond_t changed;
	uint64_t changes, last_event_ns, complete_ns;
	bool wakes_at_change, holds_events;
	struct trace_info info;
	struct engine_status run;
	struct target target;
	struct console *console;
};

static struct status *lock(struct engine *engine)
{
	pthread_mutex_lock(&engine->status->lock);
	return engine->status;
}

static void unlock(struct engine *engine)
{
	pthread_mutex_unlock(&engine->status->lock);
}

/* Yields @member, read under the lock. */
#define READ(engine, member)                              \
	({                                                \
		__auto_type read_ = lock(engine)->member; \
		unlock(engine);                           \
		read_;                                    \
	})

struct status *status_alloc(const struct engine_options *options)
{
	struct status *status = xnew(struct status);

	pthread_mutex_init(&status->lock, NULL);
	condition_init(&status->changed);
	status->run.exit_status = -1;
	trace_info_init(&status->info);
	status->info.clock = options->clock;
	status->info.callchains = options->max_stack;
	status->info.explains = options->explains;
	status->info.on_screen = options->interactive;
	snprintf(status->info.command_line, sizeof(status->info.command_line), "%s",
		 options->command_line ?: "");
	return status;
}

void status_free(struct status *status)
{
	console_free(status->console);
	target_free(&status->target);
	free(status);
}

struct store *engine_store(struct engine *engine)
{
	return engine->store;
}

struct console *engine_console(struct engine *engine)
{
	return READ(engine, console);
}

struct trace_info engine_info(struct engine *engine)
{
	return READ(engine, info);
}

struct target engine_copy_target(struct engine *engine)
{
	struct target target = target_copy(&lock(engine)->target);

	unlock(engine);
	return target;
}

struct engine_status engine_status(struct engine *engine)
{
	struct engine_status run = READ(engine, run);

	run.failed = notices_have_failure(engine);
	return run;
}

uint64_t engine_time(struct engine *engine)
{
	const struct status *status = lock(engine);
	uint64_t time_ns = status->run.ended || status->run.recorded ?
				   MAX(status->info.start_ns, status->last_event_ns) :
				   monotonic_ns();

	unlock(engine);
	return time_ns;
}

uint64_t engine_complete_time(struct engine *engine)
{
	const struct status *status = lock(engine);
	bool is_over = status->run.recorded || (status->run.ended && !status->holds_events);
	uint64_t time_ns = is_over ? UINT64_MAX : status->complete_ns;

	unlock(engine);
	return time_ns;
}

uint64_t engine_wait_for_change(struct engine *engine, uint64_t seen, uint64_t deadline_ns)
{
	struct status *status = lock(engine);

	if (status->changes == seen)
		condition_wait_until(&status->changed, &status->lock, deadline_ns);
	seen = status->changes;
	unlock(engine);
	return seen;
}

bool engine_wake_at_change(struct engine *engine, uint64_t seen)
{
	struct status *status = lock(engine);
	bool is_unchanged = status->changes == seen;

	status->wakes_at_change = is_unchanged;
	unlock(engine);
	return is_unchanged;
}

void status_note_change(struct engine *engine)
{
	struct status *status = lock(engine);
	bool wakes = status->wakes_at_change;

	status->changes++;
	status->wakes_at_change = false;
	unlock(engine);
	if (wakes)
		notices_wake_reader(engine);
	pthread_cond_broadcast(&engine->status->changed);
}

uint64_t status_add_lost_task_records(struct engine *engine, uint64_t count)
{
	uint64_t total = lock(engine)->run.lost_task_records += count;

	unlock(engine);
	return total;
}

void status_set_ended(struct engine *engine, bool ended)
{
	struct status *status = lock(engine);

	status->run.ended = ended;
	if (!ended)
		status->run.exit_status = -1;
	unlock(engine);
	notices_wake_reader(engine);
	status_note_change(engine);
}

void status_set_target(struct engine *engine, const struct target *target)
{
	struct buffer text = { 0 };

	target_describe(target, &text);

	struct status *status = lock(engine);

	target_free(&status->target);
	status->target = target_copy(target);
	snprintf(status->info.target, sizeof(status->info.target), "%s", buffer_text(&text));
	status->run.command_is_root = false;
	unlock(engine);
	buffer_free(&text);
}

void status_set_left_out(struct engine *engine, size_t count)
{
	lock(engine)->run.left_out = count;
	unlock(engine);
}

void status_set_console(struct engine *engine, struct console *console)
{
	lock(engine)->console = console;
	unlock(engine);
}

void status_command_started(struct engine *engine, pid_t pid, bool is_root)
{
	struct status *status = lock(engine);

	status->run.command = pid;
	status->run.command_starts++;
	status->run.command_is_root = is_root;
	unlock(engine);
}

void status_command_ended(struct engine *engine, int exit_status)
{
	struct status *status = lock(engine);

	status->run.command = 0;
	if (exit_status >= 0)
		status->run.exit_status = exit_status;
	unlock(engine);
	notices_wake_reader(engine);
	status_note_change(engine);
}

void status_set_last_event(struct engine *engine, uint64_t time_ns)
{
	lock(engine)->last_event_ns = time_ns;
	unlock(engine);
}

void status_set_complete(struct engine *engine, uint64_t time_ns, bool holds_events)
{
	struct status *status = lock(engine);

	status->complete_ns = time_ns;
	status->holds_events = holds_events;
	unlock(engine);
}

void status_restart_clock(struct engine *engine)
{
	struct status *status = lock(engine);

	status->info.start_ns = monotonic_ns();
	status->info.start_wall_ns = wall_ns();
	unlock(engine);
}

void engine_start_recorded(struct engine *engine, const struct trace_info *info)
{
	struct status *status = lock(engine);

	status->info = *info;
	status->info.clock = engine->options->clock ?: info->clock;
	status->info.explains |= engine->options->explains;
	status->info.on_screen = engine->options->interactive;
	status->run.recorded = true;
	unlock(engine);
}
