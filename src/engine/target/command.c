/* Running the target's command, and noticing when it or the whole target has ended. */
#include <errno.h>
#include <signal.h>
#include <sys/syscall.h>
#include <ttop/base/crash.h>
#include <ttop/base/file.h>
#include <ttop/base/units.h>
#include <ttop/engine/capture.h>
#include <ttop/engine/command_hold.h>
#include <ttop/engine/current_target.h>
#include <ttop/engine/notices.h>
#include <ttop/engine/options.h>
#include <ttop/engine/status.h>
#include <unistd.h>

#include "src/engine/engine_private.h"
#include "src/engine/loop.h"
#include "src/process/child.h"
#include "src/process/loading.h"

struct command_run {
	/* Only for the control thread. */
	struct stream exit_stream;
	struct rlimit open_files; /* as ttop found it, for the command */
	struct command_hold hold;

	/* Capture reaps @child while @awaits_end is set. */
	struct child child;
	bool awaits_end;
	bool awaits_survivors; /* under -a, the trace lasts as long as what the command left */
	uint64_t deadline_ns;
};

struct command_run *command_run_alloc(void)
{
	struct command_run *run = xnew(struct command_run);
	struct rlimit *limit = &run->open_files;

	run->child.start_fd = run->exit_stream.fd = -1;
	/* Attaching takes a descriptor for each thread, CPU and event. */
	getrlimit(RLIMIT_NOFILE, limit);
	setrlimit(RLIMIT_NOFILE, &(struct rlimit){ limit->rlim_max, limit->rlim_max });
	return run;
}

static void kill_command(void *context)
{
	pid_t pid = ((struct child *)context)->pid;

	if (pid > 0)
		kill(pid, SIGKILL);
}

/* The command's descriptor only wakes the loop. */
static uint64_t peek_nothing(struct stream *stream)
{
	return STREAM_EMPTY;
}

int engine_fork_command(struct engine *engine, struct error *err)
{
	struct command_run *run = engine->command;
	struct child *child = &run->child;
	enum command_streams streams = engine->options->command_streams;
	struct console *console = engine_console(engine);

	if (streams == COMMAND_OWN_TERMINAL && !console)
		status_set_console(engine, console = console_alloc());

	struct child_setup setup = {
		.console = console,
		.stdout_to_stderr = streams == COMMAND_STDOUT_TO_STDERR,
		.open_files = run->open_files,
	};

	if (child_fork(child, engine_target(engine), &setup, err))
		return -1;
	run->hold = (struct command_hold){ 0 };
	status_command_started(engine, child->pid, child->is_root);
	crash_hook_add(kill_command, child);
	run->exit_stream.fd = (int)syscall(SYS_pidfd_open, child->pid, 0);
	run->exit_stream.peek = peek_nothing;
	run->exit_stream.can_wait = run->exit_stream.fd >= 0;
	loop_add_stream(engine->loop, &run->exit_stream);
	current_target_set_command(engine, child->pid, console ? console_keeper(console) : 0);
	return 0;
}

void engine_set_deadline(struct engine *engine, uint64_t deadline_ns)
{
	capture_set(engine, engine->command->deadline_ns, deadline_ns);
	loop_set_alarm(engine->loop, deadline_ns);
}

void engine_hold_command(struct engine *engine, const struct command_hold *hold)
{
	engine->command->hold = *hold;
}

static int release_held(struct engine *engine, struct error *err)
{
	const struct command_hold *hold = &engine->command->hold;
	struct child *child = &engine->command->child;
	pid_t pid = child->pid;
	bool lives;
	int result;

	if (loading_attach(pid))
		return error_set(err,
				 "cannot stop the command to see where it is loaded (ptrace: %s). "
				 "Start it yourself, and attach with -p.",
				 strerror(errno));
	child_signal_start(child);
	lives = loading_await_exec(pid);
	result = child_release(child, engine_target(engine), err);
	if (!result && lives && loading_run_until(pid, hold->is_loaded, hold->context)) {
		current_target_stop_waiting(engine);
		result = hold->on_loaded(hold->context, err);
	}
	if (result && lives)
		kill(pid, SIGKILL);
	loading_detach(pid);
	return result;
}

int engine_release_command(struct engine *engine, struct error *err)
{
	struct child *child = &engine->command->child;

	if (child->start_fd >= 0 && engine->command->hold.on_loaded && release_held(engine, err))
		return -1;
	if (child->start_fd >= 0 && child_release(child, engine_target(engine), err))
		return -1;
	current_target_stop_waiting(engine);
	status_set_ended(engine, false);
	capture_set(engine, engine->command->awaits_end, true);
	loop_wake(engine->loop);
	return 0;
}

void engine_end_command(struct engine *engine)
{
	struct command_run *run = engine->command;

	capture_set(engine, run->awaits_end, false);
	capture_set(engine, run->awaits_survivors, false);
	current_target_stop_waiting(engine);
	status_command_ended(engine, -1);
	child_end(&run->child);
	crash_hook_remove(kill_command, &run->child);
	loop_remove_stream(engine->loop, &run->exit_stream);
	file_close(&run->exit_stream.fd);
}

static void report_fatal_signal(struct engine *engine, int number)
{
	const char *name = sigabbrev_np(number);
	bool crashed = number == SIGSEGV || number == SIGBUS || number == SIGABRT ||
		       number == SIGFPE || number == SIGILL || number == SIGTRAP;
	bool shown = engine_source_status(engine, SOURCE_FAULTS).state == SOURCE_RUNNING;
	char *signal = name ? xasprintf("SIG%s (%s)", name, sigdescr_np(number)) :
			      xasprintf("signal %d", number);

	engine_notice(engine, "%s was killed by %s%s",
		      path_basename(engine_target(engine)->command.items[0]), signal,
		      crashed && !shown ? ". ttop faults shows where it crashed." : "");
	free(signal);
}

static void on_command_exit(struct engine *engine, int exit_status)
{
	const struct target *target = engine_target(engine);
	bool tracked = target_tracks_command(target);

	if (engine->command->child.fatal_signal && !engine->options->interactive)
		report_fatal_signal(engine, engine->command->child.fatal_signal);
	status_command_ended(engine, exit_status);
	if (tracked)
		worker_post(engine->control_thread, descendants_report_survivors, engine);
	/* The screen follows what a traced command leaves running even without --children. */
	if (!tracked || !(target->children || engine->options->interactive))
		engine->command->deadline_ns = 1;
	engine->command->awaits_survivors = tracked && target_is_system(target);
}

enum target_state engine_check_target(struct engine *engine)
{
	struct command_run *run = engine->command;
	const struct target *target = engine_target(engine);
	int exit_status;

	if (!run->awaits_end)
		return TARGET_IDLE;
	if (child_reap(&run->child, &exit_status))
		on_command_exit(engine, exit_status);
	if ((run->deadline_ns && monotonic_ns() >= run->deadline_ns) ||
	    (run->awaits_survivors && !threads_targeted_count(engine->threads))) {
		run->deadline_ns = 0;
		run->awaits_survivors = false;
		return TARGET_DONE;
	}
	if (target_is_system(target) || threads_targeted_count(engine->threads) ||
	    (target_traces_command(target) && run->child.pid))
		return TARGET_RUNS;
	run->awaits_end = false;
	status_set_ended(engine, true);
	return TARGET_IDLE;
}
