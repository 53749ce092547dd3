/* The table of threads and processes, and how long they stay in it. */
#include <errno.h>
#include <sched.h>
#include <ttop/base/file.h>
#include <ttop/base/units.h>

#include "threads_private.h"

/* How long a thread is kept after its exit record, which its last events can follow. */
#define LINGER_NS NS_PER_S
#define SWEEP_NS_PER_THREAD (3 * NS_PER_MS)

struct threads *threads_alloc(struct mapped_files *files, thread_observer *observer, void *context)
{
	struct threads *threads = xnew(struct threads);

	threads->files = files;
	threads->observer = observer;
	threads->context = context;
	threads->now_ns = monotonic_ns();
	return threads;
}

struct process *process_add(struct threads *threads, pid_t pid, struct address_space *space)
{
	struct process *process = xnew(struct process);

	process->pid = pid;
	process->space = space;
	map_put(&threads->by_pid, pid, process);
	return process;
}

static void leave_process(struct threads *threads, struct process *process)
{
	if (--process->threads)
		return;
	if (map_get(&threads->by_pid, process->pid) == process)
		map_remove(&threads->by_pid, process->pid);
	address_space_free(process->space);
	shared_put(process->command_line);
	shared_put(process->parents);
	free(process);
}

static void free_thread(void *value)
{
	struct thread *thread = value;

	if (!thread)
		return;
	if (!thread->exited) {
		thread->process->living_threads--;
		thread->threads->targeted_count -= thread->targeted;
	}
	leave_process(thread->threads, thread->process);
	shared_put(thread->cgroup);
	shared_put(thread->containers);
	shared_put(thread->credentials);
	shared_put(thread->task);
	free(thread);
}

void threads_free(struct threads *threads)
{
	map_free(&threads->by_tid, free_thread);
	map_free(&threads->by_pid, NULL);
	cgroups_free(&threads->cgroups);
	vector_free(&threads->ended);
	vector_free(&threads->detached);
	vector_free(&threads->gone);
	buffer_free(&threads->scratch);
	free(threads);
}

struct thread *thread_add(struct threads *threads, struct process *process, pid_t tid)
{
	struct thread *thread = xnew(struct thread), *earlier = map_get(&threads->by_tid, tid);

	if (earlier)
		thread_end(earlier, threads->now_ns);
	thread->threads = threads;
	thread->process = process;
	thread->tid = tid;
	thread->serial = ++threads->last_serial;
	process->threads++;
	process->living_threads++;
	free_thread(map_put(&threads->by_tid, tid, thread));
	return thread;
}

void thread_set_exited(struct thread *thread, bool exited)
{
	struct threads *threads = thread->threads;
	int change = exited ? -1 : 1;

	if (thread->exited == exited)
		return;
	thread->exited = exited;
	thread->process->living_threads += change;
	threads->targeted_count += thread->targeted ? change : 0;
	if (exited)
		vector_push(&threads->ended, (struct ended_thread){ thread->tid, threads->now_ns });
}

void thread_end(struct thread *thread, uint64_t time_ns)
{
	struct threads *threads = thread->threads;

	if (thread->exited)
		return;
	thread_set_exited(thread, true);
	threads->observer(threads->context, THREAD_EXITED, thread, NULL, time_ns);
	/* Unless the main thread was seen to end, threads that were never seen may live on. */
	if (!thread->process->living_threads && map_get(&threads->by_tid, thread->process->pid))
		address_space_exit(thread->process->space, time_ns);
}

struct thread *threads_find(struct threads *threads, pid_t pid, pid_t tid)
{
	struct thread *thread = map_get(&threads->by_tid, tid);

	if (thread && thread->process->pid == pid)
		return thread;

	struct process *process = map_get(&threads->by_pid, pid);

	if (!process)
		process = process_add(threads, pid, address_space_alloc(threads->files, pid));
	return thread_add(threads, process, tid);
}

struct thread *threads_find_tid(struct threads *threads, pid_t tid)
{
	struct thread *thread = map_get(&threads->by_tid, tid);
	struct proc_status status;

	if (thread)
		return thread;
	return threads_find(threads, proc_read_status(tid, &status) ? tid : status.pid, tid);
}

struct thread *threads_find_targeted(struct threads *threads, pid_t tid)
{
	struct thread *thread = map_get(&threads->by_tid, tid);

	return thread && thread->targeted ? thread : NULL;
}

pid_t thread_pid(const struct thread *thread)
{
	return thread->process->pid;
}

pid_t thread_tid(const struct thread *thread)
{
	return thread->tid;
}

uint64_t thread_serial(const struct thread *thread)
{
	return thread->serial;
}

void thread_offer_maps(struct thread *thread, const char *maps)
{
	struct process *process = thread->process;

	if (process->maps != MAPS_KNOWN && *maps)
		address_space_load(process->space, maps, process->maps == MAPS_STALE);
	process->maps = MAPS_KNOWN;
}

struct address_space *thread_space(struct thread *thread)
{
	if (thread->process->maps != MAPS_KNOWN) {
		struct buffer maps = { 0 };

		/* /proc shows no mappings for a thread that has exited, even while others run. */
		file_read(&maps, PROC_MAPS_LIMIT, "/proc/%d/maps",
			  proc_live_thread(thread->process->pid, thread->tid));
		thread_offer_maps(thread, maps.data);
		buffer_free(&maps);
	}
	return thread->process->space;
}

bool thread_is_in_exec(struct thread *thread, uint64_t user_ip)
{
	struct process *process = thread->process;

	if (process->is_loading && address_space_find(process->space, user_ip))
		process->is_loading = false;
	return process->is_loading;
}

void thread_mark_stale(struct thread *thread)
{
	thread->process->is_loading = false;
	thread->process->maps = MAPS_STALE;
	thread->next_proc_read_ns = 0;
}

void threads_mark_stale(struct threads *threads)
{
	map_for_each(entry, &threads->by_tid) {
		struct thread *thread = entry->value;

		thread_mark_stale(thread);
		thread->executing = false;
	}
	threads->next_sweep_ns = 0;
	threads->has_missed_records = true;
}

/* A process whose exit record was lost can linger as a zombie, which only /proc tells. */
static bool has_ended(const struct thread *thread)
{
	struct proc_status status;

	if (sched_getscheduler(thread->tid) < 0)
		return errno == ESRCH;
	return thread->threads->has_missed_records && thread->targeted &&
	       thread->tid == thread->process->pid && !proc_read_status(thread->tid, &status) &&
	       status.ended;
}

/* Finds the threads that are gone, and whose exit record is lost or still in a ring. */
static void sweep(struct threads *threads)
{
	map_for_each(entry, &threads->by_tid) {
		const struct thread *thread = entry->value;

		if (!thread->exited && thread->tid > 0 && has_ended(thread))
			vector_push(&threads->gone, thread->tid);
	}
	threads->swept_ns = monotonic_ns();
}

/* Not before their last records are handled, since sources drop what an ended thread had begun. */
static void end_gone_threads(struct threads *threads)
{
	vector_for_each(tid, &threads->gone) {
		struct thread *thread = map_get(&threads->by_tid, *tid);

		if (thread && has_ended(thread))
			thread_end(thread, threads->now_ns);
	}
	threads->gone.count = 0;
}

void threads_reap(struct threads *threads, uint64_t now_ns)
{
	size_t done = 0;

	threads->now_ns = MAX(threads->now_ns, now_ns);
	for (; done < threads->ended.count; done++) {
		const struct ended_thread *ended = &threads->ended.items[done];
		struct thread *thread = map_get(&threads->by_tid, ended->tid);

		if (ended->time_ns + LINGER_NS > now_ns)
			break;
		if (!thread || !thread->exited)
			continue;
		/* The leader gives the process its name, so it stays as long as the others. */
		if (thread->tid == thread->process->pid && thread->process->threads > 1)
			vector_push(&threads->ended, (struct ended_thread){ thread->tid, now_ns });
		else
			free_thread(map_remove(&threads->by_tid, thread->tid));
	}
	vector_remove(&threads->ended, 0, done);
	if (now_ns < threads->swept_ns)
		return;
	end_gone_threads(threads);
	/* The search can wait while capture lags. */
	if (now_ns < threads->next_sweep_ns || monotonic_ns() - now_ns > LINGER_NS / 10)
		return;
	threads->next_sweep_ns =
		now_ns + MAX(NS_PER_S, threads->by_tid.count * SWEEP_NS_PER_THREAD);
	sweep(threads);
}

void thread_mark_targeted(struct thread *thread)
{
	thread->threads->targeted_count += !thread->targeted && !thread->exited;
	thread->targeted = true;
}

void threads_unmark_all(struct threads *threads)
{
	map_for_each(entry, &threads->by_tid)
		((struct thread *)entry->value)->targeted = false;
	threads->targeted_count = 0;
}

size_t threads_targeted_count(const struct threads *threads)
{
	return threads->targeted_count;
}

void threads_list_targeted(const struct threads *threads, struct id_list *tids)
{
	map_for_each(entry, &threads->by_tid) {
		const struct thread *thread = entry->value;

		if (thread->targeted && !thread->exited)
			vector_push(tids, thread->tid);
	}
}
