/* Threads whose perf events the kernel has detached, so that no record tells what they do. */
#include <ttop/base/units.h>

#include "threads_private.h"

void thread_set_detached(struct thread *thread, uint64_t time_ns)
{
	struct threads *threads = thread->threads;

	if (!thread->targeted || thread->detached)
		return;
	if (!threads->detached.count || time_ns < threads->detached_since_ns)
		threads->detached_since_ns = time_ns;
	thread->detached = true;
	thread->serial = ++threads->last_serial;
	vector_push(&threads->detached, thread->tid);
}

void thread_add_detached(struct thread *thread, uint64_t time_ns)
{
	if (thread->targeted)
		return;
	thread_mark_targeted(thread);
	thread_set_detached(thread, time_ns);
}

bool threads_have_detached(const struct threads *threads)
{
	return threads->detached.count;
}

uint64_t threads_take_detached(struct threads *threads, struct id_list *tids)
{
	vector_for_each(tid, &threads->detached) {
		struct thread *thread = map_get(&threads->by_tid, *tid);

		if (!thread || !thread->detached || !thread->targeted || thread->exited)
			continue;
		thread->detached = false;
		thread_mark_stale(thread);
		vector_push(tids, *tid);
	}
	threads->detached.count = 0;
	return threads->detached_since_ns;
}

void thread_reattached(struct thread *thread, bool has_ended)
{
	if (has_ended) {
		thread_end(thread, monotonic_ns());
		return;
	}
	/* At once, since the program may be gone before its first event is handled. */
	thread_mark_stale(thread);
	thread_task(thread);
	thread_space(thread);
}
