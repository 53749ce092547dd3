#include "observer.h"

#include <ttop/base/units.h>
#include <ttop/callchain/user_stack.h>
#include <ttop/kernel/machine.h>
#include <ttop/process/target_match.h>
#include <unistd.h>

#include "kernel_stacks.h"

#define MAX_UNTRACED_THREADS 1024
#define MAX_STACK_BYTES (32 * MIB)
/* The holders of an unchanged wait are looked for again after this long. */
#define DESCRIPTION_NS (4 * NS_PER_S)
/* After this long, a look leaves stacks and holders to the next one. */
#define PATIENCE_NS (2 * NS_PER_S)

struct look {
	struct observer *observer;
	struct waiters earlier;
	uint64_t start_ns;
	bool is_thorough; /* nothing is taken over from the last look */
	size_t stack_bytes;
};

static void free_thread(struct observed_thread *thread)
{
	wait_free(&thread->waiter.wait);
	buffer_free(&thread->stack_memory);
	free(thread);
}

static void free_threads(struct waiters *threads)
{
	vector_for_each(waiter, threads)
		free_thread(observed_of(*waiter));
	waiters_free(threads);
}

static void destroy(struct shared *object)
{
	struct observer *observer = container_of(object, struct observer, shared);

	free_threads(&observer->threads);
	target_free(&observer->target);
	vector_free(&observer->tids);
	vector_free(&observer->avoided);
	survey_free(observer->survey);
	register_reader_free(&observer->registers);
	kernel_stacks_free(observer->kernel_stacks);
	free(observer);
}

struct observer *observer_alloc(const struct target *target)
{
	struct observer *observer = shared_alloc(sizeof(*observer), 0, destroy);

	observer->target = target_copy(target);
	observer->survey = survey_alloc();
	observer->kernel_stacks = kernel_stacks_alloc();
	return observer;
}

void observer_drop_stacks(struct observer *observer)
{
	vector_for_each(waiter, &observer->threads) {
		struct observed_thread *thread = observed_of(*waiter);

		buffer_free(&thread->stack_memory);
		thread->has_stack = false;
	}
}

static const struct observed_thread *earlier_of(const struct look *look, pid_t tid)
{
	struct waiter *waiter = map_get(&look->earlier.by_tid, tid);

	return waiter ? observed_of(waiter) : NULL;
}

static bool goes_on(const struct observed_thread *thread, const struct observed_thread *earlier)
{
	return earlier && earlier->state == thread->state &&
	       (thread->waiter.is_running || earlier->switches == thread->switches);
}

static void add_thread(struct look *look, pid_t tid, bool is_traced)
{
	struct observer *observer = look->observer;
	const struct observed_thread *earlier = earlier_of(look, tid);

	if (map_get(&observer->threads.by_tid, tid))
		return;

	struct observed_thread *thread = xnew(struct observed_thread);

	/* The kernel's own threads are only of interest when they are at work or held up. */
	if (!thread_status_read(thread, tid, earlier) || thread->waiter.pid == getpid() ||
	    (thread->is_kernel && thread->state == STATE_SLEEPING)) {
		free_thread(thread);
		return;
	}
	thread->is_traced = is_traced;
	thread->first_seen_ns = thread->read_ns;
	thread->is_from_first_look = !observer->looks;
	if (goes_on(thread, earlier)) {
		thread->first_seen_ns = earlier->first_seen_ns;
		thread->is_from_first_look = earlier->is_from_first_look;
		thread->has_given_stack = earlier->has_given_stack;
	}
	if (waiters_add(&observer->threads, &thread->waiter) == thread->process_threads)
		waiters_complete(&observer->threads, thread->waiter.pid);
}

static void add_process(struct look *look, pid_t pid, size_t limit)
{
	struct observer *observer = look->observer;
	struct id_list tids = { 0 };
	size_t added = 0;

	if (waiters_are_complete(&observer->threads, pid))
		return;
	machine_list_ids(&tids, "/proc/%d/task", pid);
	for (; added < tids.count && observer->threads.count < limit; added++)
		add_thread(look, tids.items[added], false);
	if (added == tids.count)
		waiters_complete(&observer->threads, pid);
	vector_free(&tids);
}

static void add_traced(struct look *look)
{
	struct observer *observer = look->observer;
	const struct target *target = &observer->target;
	bool narrows = target_narrows_tasks(target) || target->cpus.count;
	struct id_list pids = { 0 };

	if (target_is_system(target)) {
		observer->tids.count = 0;
		machine_list_ids(&pids, "/proc");
	}
	vector_for_each(pid, &pids)
		machine_list_ids(&observer->tids, "/proc/%d/task", *pid);
	vector_for_each(tid, &observer->tids) {
		if (narrows && !target_matches_thread(target, *tid))
			continue;
		if (observer->threads.count < MAX_OBSERVED_THREADS)
			add_thread(look, *tid, true);
		else
			observer->left_out++;
	}
	vector_free(&pids);
}

static bool may_read(const struct look *look, const struct observed_thread *thread)
{
	return monotonic_ns() - look->start_ns < PATIENCE_NS &&
	       !id_list_has(&look->observer->avoided, thread->waiter.pid);
}

static void read_stack(struct look *look, struct observed_thread *thread)
{
	struct observer *observer = look->observer;
	pid_t tid = thread->waiter.tid;

	if (!observer->wants_stacks || thread->has_given_stack || thread->waiter.is_running ||
	    look->stack_bytes > MAX_STACK_BYTES || monotonic_ns() - look->start_ns >= PATIENCE_NS)
		return;
	if (thread->state == STATE_UNINTERRUPTIBLE)
		thread->kernel_depth = kernel_stack_read(
			observer->kernel_stacks, tid, thread->kernel, ARRAY_SIZE(thread->kernel));
	if (thread->has_call && may_read(look, thread)) {
		struct user_stack stack;
		void *room = blocked_stack_read(&stack, &observer->registers, tid, &thread->call,
						thread->is_compat);

		user_stack_keep(&thread->stack, &thread->stack_memory, &stack);
		look->stack_bytes += thread->stack_memory.length;
		free(room);
	}
	/* If it has woken meanwhile, the copy is of no moment at all. */
	thread->has_stack = thread->has_given_stack = thread_status_holds(thread);
}

static void describe(struct look *look, struct observed_thread *thread)
{
	struct observer *observer = look->observer;
	struct waiter *waiter = &thread->waiter;
	const struct observed_thread *earlier = earlier_of(look, waiter->tid);
	struct wait_call call = { waiter->pid, waiter->tid, waiter->call,
				  .is_compat = thread->is_compat,
				  .is_uninterruptible = thread->state == STATE_UNINTERRUPTIBLE };

	if (waiter->condition || !thread->has_call)
		return;

	struct survey *survey = may_read(look, thread) ? observer->survey : NULL;

	if (goes_on(thread, earlier) && earlier->described_ns &&
	    (!survey ||
	     (!look->is_thorough && look->start_ns - earlier->described_ns < DESCRIPTION_NS))) {
		wait_copy(&waiter->wait, &earlier->waiter.wait);
		if (waiter->wait.silent_ns)
			waiter->wait.silent_ns += thread->read_ns - earlier->read_ns;
		thread->described_ns = earlier->described_ns;
		return;
	}

	/* Most waits are over by the next look, and not worth a search of the whole machine. */
	bool finds_holders = look->is_thorough || !thread->is_traced ||
			     (earlier && earlier->waiter.call == waiter->call &&
			      earlier->call.args[0] == thread->call.args[0]);

	memcpy(call.args, thread->call.args, sizeof(call.args));
	wait_describe(&waiter->wait, &call, survey, finds_holders);
	thread->described_ns = survey && finds_holders ? thread->read_ns : 0;
}

static void add_holders(struct look *look, struct wait *wait, size_t limit)
{
	/* Whoever could send an idle thread work is not holding it up. */
	if (wait->need == NEEDS_WORK) {
		vector_free(&wait->holders);
		wait->has_all_holders = false;
	}
	vector_for_each(id, &wait->holders) {
		if (!wait->held_by_thread)
			add_process(look, *id, limit);
		else if (look->observer->threads.count < limit)
			add_thread(look, *id, false);
	}
}

/*
 * The threads were read one after another, so a cycle is real only if none of them has run since.
 * Returns false if it rests on what an earlier look found.
 */
static bool confirm_deadlocks(struct look *look)
{
	struct waiters *threads = &look->observer->threads;
	bool is_fresh = true;

	waiters_link(threads);
	vector_for_each(waiter, threads) {
		struct observed_thread *thread = observed_of(*waiter);
		const struct observed_thread *earlier = earlier_of(look, (*waiter)->tid);

		if (!(*waiter)->is_stuck || (goes_on(thread, earlier) && earlier->waiter.is_stuck))
			continue;
		if (!thread_status_holds(thread)) {
			vector_free(&(*waiter)->wait.holders);
			(*waiter)->wait.has_all_holders = false;
		} else if (thread->described_ns && thread->described_ns < look->start_ns) {
			is_fresh = false;
		}
	}
	waiters_link(threads);
	return is_fresh;
}

static bool look_once(struct look *look)
{
	struct observer *observer = look->observer;

	observer->left_out = 0;
	add_traced(look);

	size_t limit = observer->threads.count + MAX_UNTRACED_THREADS;

	/* The list grows meanwhile. */
	for (size_t i = 0; i < observer->threads.count; i++) {
		struct waiter *waiter = observer->threads.items[i];

		observer->reading = waiter->pid;
		read_stack(look, observed_of(waiter));
		describe(look, observed_of(waiter));
		add_holders(look, &waiter->wait, limit);
	}
	observer->reading = 0;
	survey_end(observer->survey);
	return confirm_deadlocks(look);
}

void observer_look(void *context)
{
	struct observer *observer = context;
	struct look look = { observer, observer->threads, monotonic_ns(),
			     !observer->looks || observer->is_last };
	uint64_t start_ns = thread_cpu_time_ns();

	observer->threads = (struct waiters){ 0 };
	if (!look_once(&look)) {
		free_threads(&observer->threads);
		look.is_thorough = true;
		look.stack_bytes = 0;
		look_once(&look);
	}
	vector_for_each(waiter, &observer->threads)
		if ((*waiter)->holder)
			observed_of((*waiter)->holder)->is_awaited = true;
	free_threads(&look.earlier);
	observer->looks++;
	observer->cost_ns = thread_cpu_time_ns() - start_ns;
}
