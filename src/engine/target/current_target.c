/* The target, and which of the process model's threads belong to it. */
#include <ttop/debuginfo/sandbox.h>
#include <ttop/engine/capture.h>
#include <ttop/engine/current_target.h>
#include <ttop/kernel/machine.h>
#include <unistd.h>

#include "src/engine/engine_private.h"

/* The control thread changes it in capture, and so may read it at any time. */
struct current_target {
	struct target target;
	pid_t waiting_command, own_pid, keeper_pid;
	bool attached;		   /* only for the control thread */
	uint64_t wanted_task_hash; /* the latest task that the narrowing let through; only in
				      capture */
};

struct thread_request {
	struct threads *threads;
	pid_t pid; /* 0 if unknown */
	struct id_list *tids;
};

struct current_target *current_target_alloc(void)
{
	struct current_target *current = xnew(struct current_target);

	current->own_pid = getpid();
	return current;
}

void current_target_free(struct current_target *current)
{
	target_free(&current->target);
	free(current);
}

const struct target *engine_target(const struct engine *engine)
{
	return &engine->target->target;
}

pid_t engine_waiting_command(const struct engine *engine)
{
	return engine->target->waiting_command;
}

void current_target_set_attached(struct engine *engine, bool attached)
{
	engine->target->attached = attached;
}

bool current_target_is_attached(const struct engine *engine)
{
	return engine->target->attached;
}

static void mark_threads(void *context)
{
	const struct thread_request *request = context;

	vector_for_each(tid, request->tids) {
		struct thread *thread = request->pid ?
						threads_find(request->threads, request->pid, *tid) :
						threads_find_tid(request->threads, *tid);

		thread_mark_targeted(thread);
		/* A process whose first event is its exit has left /proc by then. */
		if (tid == request->tids->items)
			thread_task(thread_leader(thread));
	}
}

static void mark_process(struct engine *engine, pid_t pid)
{
	struct id_list tids = { 0 };
	struct proc_status leader;

	machine_list_ids(&tids, "/proc/%d/task", pid);
	/* A leader that has ended stays listed until all its threads have. */
	if (tids.count && !proc_read_status(pid, &leader) && leader.ended)
		vector_remove(&tids, 0, 1);
	capture_call(engine, mark_threads, &(struct thread_request){ engine->threads, pid, &tids });
	vector_free(&tids);
}

static void list_targeted(void *context)
{
	const struct thread_request *request = context;

	threads_list_targeted(request->threads, request->tids);
}

void current_target_list_processes(struct engine *engine, struct id_list *pids)
{
	const struct target *target = engine_target(engine);

	vector_for_each(pid, &target->pids)
		vector_push(pids, *pid);
	if (target->children)
		target_list_descendants(target, pids);
}

void engine_list_target_threads(struct engine *engine, struct id_list *tids)
{
	struct id_list pids = { 0 };

	/* Once attached, the kernel's records tell of new threads, and a pid may be reused. */
	if (!engine->target->attached)
		current_target_list_processes(engine, &pids);
	vector_for_each(pid, &pids)
		mark_process(engine, *pid);
	vector_free(&pids);
	capture_flush(engine);
	capture_call(engine, list_targeted, &(struct thread_request){ engine->threads, 0, tids });
}

static void mark_afresh(void *context)
{
	struct engine *engine = context;

	engine->target->wanted_task_hash = 0;
	engine->target->keeper_pid = 0;
	threads_unmark_all(engine->threads);
	mark_threads(&(struct thread_request){ engine->threads, 0, &engine->target->target.tids });
}

void current_target_set(struct engine *engine, const struct target *target)
{
	struct target old = engine->target->target;

	status_set_target(engine, target);
	capture_set(engine, engine->target->target, target_copy(target));
	capture_call(engine, mark_afresh, engine);
	target_free(&old);
}

static void mark_command(void *context)
{
	const struct thread_request *request = context;

	thread_mark_targeted(threads_find(request->threads, request->pid, request->pid));
}

void current_target_set_command(struct engine *engine, pid_t pid, pid_t keeper)
{
	capture_set(engine, engine->target->keeper_pid, keeper);
	if (target_traces_command(engine_target(engine)))
		capture_set(engine, engine->target->waiting_command, pid);
	if (target_tracks_command(engine_target(engine)))
		capture_call(engine, mark_command,
			     &(struct thread_request){ engine->threads, pid });
}

void current_target_stop_waiting(struct engine *engine)
{
	capture_set(engine, engine->target->waiting_command, 0);
}

static bool wants(struct engine *engine, struct thread *thread, int cpu)
{
	struct current_target *current = engine->target;
	pid_t pid = thread_pid(thread);

	if (pid == current->own_pid || (pid && pid == current->keeper_pid) ||
	    !target_wants_cpu(&current->target, cpu))
		return false;

	const struct task *task = thread_task(thread);

	if (sandbox_owns(pid, thread_parent_pid(thread)))
		return false;
	if (task->shared.hash != current->wanted_task_hash &&
	    !target_wants_task(&current->target, task))
		return false;
	current->wanted_task_hash = task->shared.hash;
	return true;
}

bool source_wants(struct source *source, struct thread *thread, int cpu)
{
	if (wants(source->engine, thread, cpu))
		return true;
	source_count_filtered(source, 1);
	return false;
}
