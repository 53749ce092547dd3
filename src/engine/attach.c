/* Attaching to a target: its command, and the records that follow its threads. */
#include <linux/capability.h>
#include <signal.h>
#include <sys/syscall.h>
#include <ttop/base/crash.h>
#include <ttop/base/file.h>
#include <ttop/base/units.h>
#include <ttop/engine/capture.h>
#include <ttop/engine/current_target.h>
#include <ttop/engine/notices.h>
#include <ttop/engine/options.h>
#include <ttop/engine/perf_channel.h>
#include <ttop/engine/status.h>
#include <ttop/engine/task_records.h>
#include <ttop/kernel/machine.h>
#include <ttop/process/console.h>
#include <unistd.h>

#include "engine_private.h"
#include "loop.h"
#include "src/process/child.h"

struct attachment {
	/* Only for the control thread. */
	struct perf_channel *task_channel;
	struct perf_watch *task_watch;
	struct stream command_stream;
	struct rlimit open_files; /* as ttop found it, for the command */
	bool follows_data;

	/* Capture reaps @child while @awaits_end is set. */
	struct child child;
	bool awaits_end;
	uint64_t deadline_ns;
};

struct maps_offer {
	struct threads *threads;
	pid_t tid;
	struct buffer maps;
};

struct maps_scan {
	struct engine *engine;
	struct id_list pids;
};

struct attachment *attachment_alloc(void)
{
	struct attachment *attachment = xnew(struct attachment);
	struct rlimit *limit = &attachment->open_files;

	attachment->child.gate_fd = attachment->command_stream.fd = -1;
	/* Attaching takes a descriptor for each thread and CPU. */
	getrlimit(RLIMIT_NOFILE, limit);
	setrlimit(RLIMIT_NOFILE, &(struct rlimit){ limit->rlim_max, limit->rlim_max });
	return attachment;
}

static void on_task_record(void *context, const struct perf_event_header *record)
{
	threads_apply(((struct engine *)context)->threads, record);
}

static void on_task_records_lost(void *context, uint64_t time_ns, int cpu, uint64_t count)
{
	threads_distrust(((struct engine *)context)->threads);
}

static int watch_tasks(struct engine *engine, struct error *err)
{
	bool system = target_is_system(engine_target(engine));
	struct trace_info info = engine_info(engine);
	struct perf_watch_options options = {
		.attr = { .type = PERF_TYPE_SOFTWARE,
			  .config = PERF_COUNT_SW_DUMMY,
			  .exclude_kernel = 1,
			  .exclude_hv = 1,
			  .mmap = 1,
			  .mmap2 = 1,
			  .mmap_data = engine->attachment->follows_data,
			  .comm = 1,
			  .comm_exec = 1,
			  .task = 1,
			  .cgroup = system && target_narrows_cgroup(engine_target(engine)) },
		.scope = PERF_SCOPE_PROCESSES,
		.what = system ? "the whole system" : info.target,
	};
	struct perf_watch *watch = perf_watch_open(engine->attachment->task_channel, &options, err);

	if (!watch)
		return -1;
	perf_watch_close(engine->attachment->task_watch);
	engine->attachment->task_watch = watch;
	return 0;
}

static int open_task_records(struct engine *engine, struct error *err)
{
	size_t share = CLAMP(engine_ring_bytes(engine) / 8, 256 * KIB, MIB);
	struct perf_channel_options options = {
		.ring_bytes = machine_has_capability(CAP_IPC_LOCK) ? share : 128 * KIB,
		.context = engine,
		.on_record = on_task_record,
		.on_lost = on_task_records_lost,
		.ignore_cpu_list = true,
	};

	engine->attachment->task_channel = perf_channel_open(engine, &options, err);
	return engine->attachment->task_channel ? watch_tasks(engine, err) : -1;
}

static void distrust_threads(void *threads)
{
	threads_distrust(threads);
}

static void close_task_records(struct engine *engine)
{
	perf_channel_close(engine->attachment->task_channel);
	engine->attachment->task_channel = NULL;
	engine->attachment->task_watch = NULL;
	capture_call(engine, distrust_threads, engine->threads);
}

int engine_reopen_task_records(struct engine *engine, struct error *err)
{
	close_task_records(engine);
	return open_task_records(engine, err);
}

static void offer_maps(void *context)
{
	const struct maps_offer *offer = context;

	thread_offer_maps(threads_find_tid(offer->threads, offer->tid), offer->maps.data);
}

/* Reading another process's mappings can block, so the capture thread is spared it if possible. */
static void load_maps(struct engine *engine, pid_t tid)
{
	struct maps_offer offer = { engine->threads, tid };

	if (!file_read(&offer.maps, PROC_MAPS_LIMIT, "/proc/%d/maps", tid) && offer.maps.length)
		capture_call(engine, offer_maps, &offer);
	buffer_free(&offer.maps);
}

static void load_named_maps(struct engine *engine)
{
	vector_for_each(pid, &engine_target(engine)->pids)
		load_maps(engine, *pid);
	vector_for_each(tid, &engine_target(engine)->tids)
		load_maps(engine, *tid);
}

/* One process at a time, so that other jobs get their turn. */
static void scan_next_maps(void *context)
{
	struct maps_scan *scan = context;

	if (scan->pids.count && current_target_is_attached(scan->engine)) {
		load_maps(scan->engine, scan->pids.items[--scan->pids.count]);
		worker_post(scan->engine->control_thread, scan_next_maps, scan);
		return;
	}
	vector_free(&scan->pids);
	free(scan);
}

static void scan_all_maps(struct engine *engine)
{
	struct maps_scan *scan = xnew(struct maps_scan);

	scan->engine = engine;
	machine_list_ids(&scan->pids, "/proc");
	worker_post(engine->control_thread, scan_next_maps, scan);
}

int engine_follow_data_mappings(struct engine *engine, struct error *err)
{
	if (engine->attachment->follows_data)
		return 0;
	engine->attachment->follows_data = true;
	if (watch_tasks(engine, err)) {
		engine->attachment->follows_data = false;
		return -1;
	}
	if (!engine_waiting_command(engine)) {
		capture_call(engine, distrust_threads, engine->threads);
		load_named_maps(engine);
	}
	return 0;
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

static int fork_command(struct engine *engine, struct error *err)
{
	struct attachment *attachment = engine->attachment;
	struct child *child = &attachment->child;
	enum command_streams streams = engine->options->command_streams;
	struct console *console = engine_console(engine);

	if (streams == COMMAND_OWN_TERMINAL && !console && !(console = console_alloc(err)))
		return -1;
	status_set_console(engine, console);

	struct child_setup setup = {
		.terminal_fd = console ? console_command_fd(console) : -1,
		.stdout_to_stderr = streams == COMMAND_STDOUT_TO_STDERR,
		.open_files = attachment->open_files,
	};

	if (child_fork(child, engine_target(engine), &setup, err))
		return -1;
	status_command_started(engine, child->pid, child->is_root);
	crash_hook_add(kill_command, child);
	attachment->command_stream.fd = (int)syscall(SYS_pidfd_open, child->pid, 0);
	attachment->command_stream.peek = peek_nothing;
	loop_add_stream(engine->loop, &attachment->command_stream);
	if (target_traces_command(engine_target(engine)))
		current_target_set_waiting_command(engine, child->pid);
	return 0;
}

int engine_attach(struct engine *engine, const struct target *target, struct error *err)
{
	current_target_set(engine, target);
	if ((engine_target(engine)->command.count && fork_command(engine, err)) ||
	    open_task_records(engine, err))
		return -1;
	current_target_set_attached(engine, true);
	load_named_maps(engine);
	if (!target_is_system(engine_target(engine)))
		return 0;
	if (machine_in_pid_namespace())
		engine_notice(engine,
			      "ttop runs in a PID namespace, and sees only the processes in it");
	/* A narrowed target has few processes, which are read when they first speak. */
	if (engine->options->max_stack && !target_narrows_cgroup(engine_target(engine)) &&
	    !engine_target(engine)->comm_glob && !engine_target(engine)->uids.count)
		scan_all_maps(engine);
	return 0;
}

void engine_set_deadline(struct engine *engine, uint64_t deadline_ns)
{
	capture_set(engine, engine->attachment->deadline_ns, deadline_ns);
}

int engine_release_command(struct engine *engine, struct error *err)
{
	struct child *child = &engine->attachment->child;

	if (child->gate_fd >= 0 && child_release(child, engine_target(engine), err))
		return -1;
	current_target_set_waiting_command(engine, 0);
	status_set_ended(engine, false);
	capture_set(engine, engine->attachment->awaits_end, true);
	loop_wake(engine->loop);
	return 0;
}

void engine_end_command(struct engine *engine)
{
	struct attachment *attachment = engine->attachment;

	capture_set(engine, attachment->awaits_end, false);
	current_target_set_waiting_command(engine, 0);

	pid_t pid = atomic_exchange(&attachment->child.pid, 0);

	status_command_ended(engine, -1);
	file_close(&attachment->child.gate_fd);
	if (pid)
		child_end(pid);
	crash_hook_remove(kill_command, &attachment->child);
	loop_remove_stream(engine->loop, &attachment->command_stream);
	file_close(&attachment->command_stream.fd);
}

void engine_detach(struct engine *engine)
{
	engine_end_command(engine);
	close_task_records(engine);
	current_target_set_attached(engine, false);
	engine->attachment->follows_data = false;
}

enum target_state engine_check_target(struct engine *engine)
{
	struct attachment *attachment = engine->attachment;
	const struct target *target = engine_target(engine);
	int exit_status;

	if (!attachment->awaits_end)
		return TARGET_IDLE;
	if (child_reap(&attachment->child, &exit_status)) {
		status_command_ended(engine, exit_status);
		/* On the screen, what a traced command leaves running is still followed. */
		if (!engine->options->interactive || !target_traces_command(target))
			attachment->deadline_ns = 1;
	}
	if (attachment->deadline_ns && monotonic_ns() >= attachment->deadline_ns) {
		attachment->deadline_ns = 0;
		return TARGET_DONE;
	}
	if (target_is_system(target) || threads_targeted_count(engine->threads) ||
	    (target_traces_command(target) && attachment->child.pid))
		return TARGET_RUNS;
	attachment->awaits_end = false;
	status_set_ended(engine, true);
	return TARGET_IDLE;
}
