/* Attaching to a target: the records that follow its threads and mappings. */
#include <linux/capability.h>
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
#include <ttop/process/target_match.h>
#include <unistd.h>

#include "src/engine/engine_private.h"

struct attachment {
	/* Only for the control thread. */
	struct perf_channel *task_channel;
	struct perf_watch *task_watch;
	bool follows_data;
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
	return xnew(struct attachment);
}

static void on_task_record(void *context, const struct perf_event_header *record)
{
	threads_apply(((struct engine *)context)->threads, record);
}

static void on_task_records_lost(void *context, uint64_t time_ns, int cpu, uint64_t count)
{
	struct engine *engine = context;

	threads_mark_stale(engine->threads);
	if (status_add_lost_task_records(engine, count) == count)
		engine_notice(engine,
			      "records of forks and mappings were lost while ttop was behind, so "
			      "short processes may lack names and callchains: raise --buffer");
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
	size_t most = engine->options->ring_bytes ? SIZE_MAX : MIB;
	size_t share = CLAMP(engine_ring_bytes(engine) / 8, 256 * KIB, most);
	struct perf_channel_options options = {
		.ring_bytes = machine_has_capability(CAP_IPC_LOCK) ? share : 128 * KIB,
		.context = engine,
		.on_record = on_task_record,
		.on_lost = on_task_records_lost,
		/* A program must be found before it is deleted, which may take a millisecond. */
		.is_urgent = engine->options->max_stack,
		.can_wait = true,
		.ignore_cpu_list = true,
	};

	engine->attachment->task_channel = perf_channel_open(engine, &options, err);
	return engine->attachment->task_channel ? watch_tasks(engine, err) : -1;
}

static void mark_threads_stale(void *threads)
{
	threads_mark_stale(threads);
}

static void close_task_records(struct engine *engine)
{
	perf_channel_close(engine->attachment->task_channel);
	engine->attachment->task_channel = NULL;
	engine->attachment->task_watch = NULL;
	capture_call(engine, mark_threads_stale, engine->threads);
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

/* Reading another process's mappings can block, so it is done outside capture. */
static void load_maps(struct engine *engine, pid_t tid)
{
	struct maps_offer offer = { engine->threads, tid };

	if (!file_read(&offer.maps, PROC_MAPS_LIMIT, "/proc/%d/maps", tid) && offer.maps.length)
		capture_call(engine, offer_maps, &offer);
	buffer_free(&offer.maps);
}

static void load_named_maps(struct engine *engine)
{
	struct id_list pids = { 0 };

	current_target_list_processes(engine, &pids);
	vector_for_each(pid, &pids)
		load_maps(engine, *pid);
	vector_for_each(tid, &engine_target(engine)->tids)
		load_maps(engine, *tid);
	vector_free(&pids);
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
		capture_call(engine, mark_threads_stale, engine->threads);
		load_named_maps(engine);
	}
	return 0;
}

static void report_idle_tasks(struct engine *engine, const struct id_list *ids)
{
	const char *reason;

	vector_for_each(id, ids)
		if ((reason = task_idle_reason(*id)))
			engine_notice(engine, "%d %s", *id, reason);
}

static void report_empty_target(struct engine *engine)
{
	const struct target *target = engine_target(engine);
	struct buffer cause = { 0 };

	report_idle_tasks(engine, &target->pids);
	report_idle_tasks(engine, &target->tids);
	if (target_matches_nothing(target, engine_waiting_command(engine), &cause))
		engine_notice(engine, "the target matches nothing yet: %s", cause.data);
	buffer_free(&cause);
}

int engine_attach(struct engine *engine, const struct target *target, struct error *err)
{
	current_target_set(engine, target);
	if ((engine_target(engine)->command.count && engine_fork_command(engine, err)) ||
	    open_task_records(engine, err))
		return -1;
	current_target_set_attached(engine, true);
	load_named_maps(engine);
	descendants_report_left_out(engine);
	report_empty_target(engine);
	if (machine_has_foreign_proc())
		engine_notice(engine,
			      "/proc does not show ttop's PID namespace, so users, cgroups and "
			      "parents may be wrong. Mount it anew, as unshare --mount-proc does.");
	if (!target_is_system(engine_target(engine)))
		return 0;
	if (machine_in_pid_namespace())
		engine_notice(engine,
			      "ttop runs in a PID namespace, and sees only the processes in it");
	/* A narrowed target has few processes, whose mappings are read at their first event. */
	if (engine->options->max_stack && !target_narrows_cgroup(engine_target(engine)) &&
	    !engine_target(engine)->comm_glob && !engine_target(engine)->uids.count)
		scan_all_maps(engine);
	return 0;
}

void engine_detach(struct engine *engine)
{
	engine_end_command(engine);
	close_task_records(engine);
	current_target_set_attached(engine, false);
	engine->attachment->follows_data = false;
}
