/* Attaching to a target: its command, its threads, and the records that follow them. */
#include <linux/capability.h>
#include <signal.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <ttop/base/crash.h>
#include <ttop/base/file.h>
#include <ttop/base/units.h>
#include <ttop/kernel/machine.h>
#include <ttop/process/console.h>
#include <unistd.h>

#include "engine_private.h"

#define CPU_CHECK_INTERVAL_NS (NS_PER_S / 2)

struct maps_scan {
	struct engine *engine;
	struct id_list pids;
};

const struct target *engine_target(const struct engine *engine)
{
	return &engine->target;
}

pid_t engine_waiting_command(const struct engine *engine)
{
	return engine->waiting_command;
}

static void mark_threads(struct engine *engine, pid_t pid, const struct id_list *tids)
{
	loop_lock(engine->loop);
	vector_for_each(tid, tids)
		thread_mark_targeted(pid ? threads_find(engine->threads, pid, *tid) :
					   threads_find_tid(engine->threads, *tid));
	loop_unlock(engine->loop);
}

static void mark_process(struct engine *engine, pid_t pid)
{
	struct id_list tids = { 0 };
	struct proc_status leader;

	machine_list_ids(&tids, "/proc/%d/task", pid);
	/* A leader that has ended stays listed until all its threads have. */
	if (tids.count && !proc_read_status(pid, &leader) && leader.ended)
		vector_remove(&tids, 0, 1);
	mark_threads(engine, pid, &tids);
	vector_free(&tids);
}

void engine_list_target_threads(struct engine *engine, struct id_list *tids)
{
	/* Later on, the kernel's records tell of new threads, and a pid may be another's. */
	if (!engine->attached)
		vector_for_each(pid, &engine->target.pids)
			mark_process(engine, *pid);
	loop_flush(engine->loop);
	loop_lock(engine->loop);
	threads_list_targeted(engine->threads, tids);
	loop_unlock(engine->loop);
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
	bool system = target_is_system(&engine->target);
	struct trace_info info = engine_info(engine);
	struct perf_watch_options options = {
		.attr = { .type = PERF_TYPE_SOFTWARE,
			  .config = PERF_COUNT_SW_DUMMY,
			  .exclude_kernel = 1,
			  .exclude_hv = 1,
			  .mmap = 1,
			  .mmap2 = 1,
			  .mmap_data = engine->follows_data,
			  .comm = 1,
			  .comm_exec = 1,
			  .task = 1,
			  .cgroup = system && target_narrows_cgroup(&engine->target) },
		.scope = PERF_SCOPE_PROCESSES,
		.what = system ? "the whole system" : info.target,
	};
	struct perf_watch *watch = perf_watch_open(engine->task_channel, &options, err);

	if (!watch)
		return -1;
	perf_watch_close(engine->task_watch);
	engine->task_watch = watch;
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

	engine->task_channel = perf_channel_open(engine, &options, err);
	return engine->task_channel ? watch_tasks(engine, err) : -1;
}

static void distrust_threads(struct engine *engine)
{
	loop_lock(engine->loop);
	threads_distrust(engine->threads);
	loop_unlock(engine->loop);
}

static void close_task_records(struct engine *engine)
{
	perf_channel_close(engine->task_channel);
	engine->task_channel = NULL;
	engine->task_watch = NULL;
	distrust_threads(engine);
}

int engine_reopen_task_records(struct engine *engine, struct error *err)
{
	close_task_records(engine);
	return open_task_records(engine, err);
}

/* Reading another process's mappings can block, so the capture thread is spared it if possible. */
static void load_maps(struct engine *engine, pid_t tid)
{
	struct buffer maps = { 0 };

	if (!file_read(&maps, PROC_MAPS_LIMIT, "/proc/%d/maps", tid) && maps.length) {
		loop_lock(engine->loop);
		thread_offer_maps(threads_find_tid(engine->threads, tid), maps.data);
		loop_unlock(engine->loop);
	}
	buffer_free(&maps);
}

static void load_named_maps(struct engine *engine)
{
	vector_for_each(pid, &engine->target.pids)
		load_maps(engine, *pid);
	vector_for_each(tid, &engine->target.tids)
		load_maps(engine, *tid);
}

/* One process at a time, so that other jobs get their turn. */
static void scan_next_maps(void *context)
{
	struct maps_scan *scan = context;

	if (scan->pids.count && !scan->engine->closing && scan->engine->attached) {
		load_maps(scan->engine, scan->pids.items[--scan->pids.count]);
		engine_post(scan->engine, scan_next_maps, scan);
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
	engine_post(engine, scan_next_maps, scan);
}

int engine_follow_data_mappings(struct engine *engine, struct error *err)
{
	if (engine->follows_data)
		return 0;
	engine->follows_data = true;
	if (watch_tasks(engine, err)) {
		engine->follows_data = false;
		return -1;
	}
	if (!engine->waiting_command) {
		distrust_threads(engine);
		load_named_maps(engine);
	}
	return 0;
}

static void kill_command(void *context)
{
	pid_t pid = ((struct engine *)context)->child.pid;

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
	enum command_streams streams = engine->options.command_streams;
	struct console *console = engine->console;

	if (streams == COMMAND_OWN_TERMINAL && !console && !(console = console_alloc(err)))
		return -1;

	struct child_setup setup = {
		.terminal_fd = console ? console_command_fd(console) : -1,
		.stdout_to_stderr = streams == COMMAND_STDOUT_TO_STDERR,
		.open_files = engine->open_files,
	};
	int result = child_fork(&engine->child, &engine->target, &setup, err);

	pthread_mutex_lock(&engine->lock);
	engine->console = console;
	engine->status.command_is_root = !result && engine->child.is_root;
	pthread_mutex_unlock(&engine->lock);
	if (result)
		return -1;
	crash_hook_add(kill_command, engine);
	engine->command_stream.fd = (int)syscall(SYS_pidfd_open, engine->child.pid, 0);
	engine->command_stream.peek = peek_nothing;
	loop_add_stream(engine->loop, &engine->command_stream);
	if (target_traces_command(&engine->target)) {
		loop_lock(engine->loop);
		engine->waiting_command = engine->child.pid;
		thread_mark_targeted(
			threads_find(engine->threads, engine->child.pid, engine->child.pid));
		loop_unlock(engine->loop);
	}
	return 0;
}

static void set_target(struct engine *engine, const struct target *target)
{
	struct target copy = target_copy(target);
	struct buffer text = { 0 };

	target_describe(&copy, &text);
	loop_lock(engine->loop);
	pthread_mutex_lock(&engine->lock);
	target_free(&engine->target);
	engine->target = copy;
	snprintf(engine->info.target, sizeof(engine->info.target), "%s", buffer_text(&text));
	engine->status.command_is_root = false;
	pthread_mutex_unlock(&engine->lock);
	engine->wanted_task_hash = 0;
	threads_unmark_all(engine->threads);
	loop_unlock(engine->loop);
	buffer_free(&text);
}

int engine_attach(struct engine *engine, const struct target *target, struct error *err)
{
	set_target(engine, target);
	machine_online_cpus(&engine->online_cpus);
	mark_threads(engine, 0, &engine->target.tids);
	if ((engine->target.command.count && fork_command(engine, err)) ||
	    open_task_records(engine, err))
		return -1;
	engine->attached = true;
	load_named_maps(engine);
	if (!target_is_system(&engine->target))
		return 0;
	if (machine_in_pid_namespace())
		engine_notice(engine,
			      "ttop runs in a PID namespace, and sees only the processes in it");
	/* A narrowed target has few processes, which are read when they first speak. */
	if (engine->options.max_stack && !target_narrows_cgroup(&engine->target) &&
	    !engine->target.comm_glob && !engine->target.uids.count)
		scan_all_maps(engine);
	return 0;
}

int engine_release_command(struct engine *engine, struct error *err)
{
	if (engine->child.gate_fd >= 0 && child_release(&engine->child, &engine->target, err))
		return -1;
	loop_lock(engine->loop);
	engine->waiting_command = 0;
	engine->awaits_end = true;
	engine_set_status(engine, false, -1);
	loop_unlock(engine->loop);
	loop_wake(engine->loop);
	return 0;
}

void engine_end_command(struct engine *engine)
{
	loop_lock(engine->loop);

	pid_t pid = atomic_exchange(&engine->child.pid, 0);

	engine->waiting_command = 0;
	engine->awaits_end = false;
	loop_unlock(engine->loop);
	file_close(&engine->child.gate_fd);
	if (pid)
		child_end(pid);
	crash_hook_remove(kill_command, engine);
	loop_remove_stream(engine->loop, &engine->command_stream);
	file_close(&engine->command_stream.fd);
}

void engine_detach(struct engine *engine)
{
	engine_end_command(engine);
	close_task_records(engine);
	engine->attached = engine->follows_data = false;
}

void engine_watch_target(struct engine *engine, uint64_t handled_ns)
{
	const struct target *target = &engine->target;
	int exit_status;

	if (!engine->awaits_end)
		return;
	if (child_reap(&engine->child, &exit_status)) {
		engine_set_status(engine, false, exit_status);
		/* On the screen, what a traced command leaves running is still followed. */
		if (!engine->options.interactive || !target_traces_command(target))
			engine->deadline_ns = 1;
	}
	if (engine->deadline_ns && monotonic_ns() >= engine->deadline_ns) {
		engine->deadline_ns = 0;
		engine_request_stop(engine);
	} else if (!target_is_system(target) && !threads_targeted_count(engine->threads) &&
		   !(target_traces_command(target) && engine->child.pid)) {
		engine->awaits_end = false;
		engine_set_status(engine, true, engine_status(engine).exit_status);
	} else if (handled_ns >= engine->next_cpu_check_ns) {
		engine->next_cpu_check_ns = handled_ns + CPU_CHECK_INTERVAL_NS;
		engine_post(engine, engine_follow_cpus, engine);
	}
}
