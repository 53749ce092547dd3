#include "tracker.h"

#include <signal.h>
#include <ttop/base/units.h>
#include <ttop/callchain/user_stack.h>
#include <ttop/engine/for_sources.h>

#define MAX_SPARES 16
#define SWEEP_INTERVAL_NS (250 * NS_PER_MS)
/* A fault in a mapping may be waiting for a slow disk or server. */
#define LONGEST_FAULT_NS (30 * NS_PER_S)
/* How long a handler may take before it lets an abort go on. */
#define LONGEST_HANDLER_NS (10 * NS_PER_S)

struct tracked_thread {
	struct exception exceptions[2]; /* the latest that no fault has used, by in_kernel */
	struct fault *open;		/* begun, and not served so far */
	struct fault *handled;		/* its handler may yet raise the signal again */
};

static void destroy_fault(struct fault *fault)
{
	buffer_free(&fault->stack_memory);
	vector_free(&fault->kernel_chain);
	free(fault);
}

static void drop_fault(struct tracker *tracker, struct fault **slot)
{
	struct fault *fault = *slot;

	if (!fault)
		return;
	*slot = NULL;
	shared_put(fault->task);
	free(fault->details);
	if (tracker->spares.count < MAX_SPARES)
		vector_push(&tracker->spares, fault);
	else
		destroy_fault(fault);
}

static struct fault *make_fault(struct tracker *tracker, struct thread *thread,
				const struct fault_step *step)
{
	struct fault *fault = tracker->spares.count ?
				      tracker->spares.items[--tracker->spares.count] :
				      xnew(struct fault);

	*fault = (struct fault){
		.task = shared_get(thread_task(thread)),
		.in_kernel = step->in_kernel,
		.has_address = step->kind != STEP_SIGNAL,
		.cpu = step->cpu,
		.address = step->address,
		.ip = step->ip,
		.access = step->access,
		.outcome = OUTCOME_UNRESOLVED,
		.stack_memory = fault->stack_memory,
		.kernel_chain = fault->kernel_chain,
	};
	return fault;
}

static void keep_state(struct fault *fault, const struct fault_step *step)
{
	fault->has_state = true;
	fault->resident_pages = step->resident_pages;
	user_stack_keep(&fault->user, &fault->stack_memory, &step->user);
	fault->kernel_chain.count = 0;
	for (size_t i = 0; i < step->kernel_depth; i++)
		vector_push(&fault->kernel_chain, step->kernel_chain[i]);
}

static void select_fault(struct tracker *tracker, struct thread *thread, struct fault *fault,
			 const struct fault_step *step)
{
	if (!step->selected)
		return;
	fault->selected =
		!tracker->crashes_only && source_wants(tracker->source, thread, step->cpu);
	if (step->has_state && (fault->selected || tracker->crashes_only))
		keep_state(fault, step);
}

static void close_open_fault(struct tracker *tracker, struct thread *thread,
			     struct tracked_thread *tracked)
{
	const struct fault *fault = tracked->open;

	if (fault && (fault->selected || fault->awaits_exit_status))
		tracker->on_fault(tracker->context, thread, fault);
	drop_fault(tracker, &tracked->open);
}

static void open_fault(struct tracker *tracker, struct thread *thread,
		       struct tracked_thread *tracked, const struct fault_step *step)
{
	struct exception *exception = &tracked->exceptions[step->in_kernel];

	close_open_fault(tracker, thread, tracked);
	tracked->open = make_fault(tracker, thread, step);
	if (!step->access && exception->address == step->address)
		tracked->open->access = exception->access;
	if (step->kind != STEP_SIGNAL)
		exception->access = ACCESS_UNKNOWN;
}

static void on_served(struct tracker *tracker, struct thread *thread,
		      struct tracked_thread *tracked, const struct fault_step *step)
{
	if (!tracked->open || tracked->open->address != step->address) {
		if (!step->selected)
			return;
		open_fault(tracker, thread, tracked, step);
	}
	select_fault(tracker, thread, tracked->open, step);
	tracked->open->outcome = step->kind == STEP_MAJOR ? OUTCOME_MAJOR : OUTCOME_MINOR;
	tracked->open->end_ns = step->time_ns;
	close_open_fault(tracker, thread, tracked);
}

/* Leaves the fault that caused the signal open, even if its beginning was not reported. */
static void find_signalled_fault(struct tracker *tracker, struct thread *thread,
				 struct tracked_thread *tracked, const struct fault_step *step)
{
	struct exception exception = tracked->exceptions[false];
	const struct fault *open = tracked->open;
	/* SI_KERNEL is a protection fault, such as a pointer that is no address at all. */
	bool from_page_fault = step->signal_code != SI_KERNEL;

	tracked->exceptions[false].access = ACCESS_UNKNOWN;
	if (from_page_fault && open && open->ip == step->ip && !open->in_kernel &&
	    !exception.access)
		return;
	open_fault(tracker, thread, tracked, step);
	/* An access to the kernel's half of the address space has only the exception. */
	if (from_page_fault && exception.access && exception.ip == step->ip) {
		tracked->open->has_address = true;
		tracked->open->address = exception.address;
		tracked->open->access = exception.access;
	}
}

static bool is_bad_access(const struct fault_step *step)
{
	return step->signal_code > 0 && (step->signal == SIGSEGV || step->signal == SIGBUS);
}

/* A handler that has printed the only message may have raised the signal again. */
static void keep_details(struct fault *fault, const struct fault_step *step)
{
	const struct signal_details *later = step->details;
	struct signal_details *details = fault->details;

	if (!later)
		return;
	if (!details) {
		fault->details = memcpy(xmalloc(sizeof(*later)), later, sizeof(*later));
	} else if (!details->output.written) {
		details->output = later->output;
		details->stale_output = later->stale_output;
	}
}

/* Makes the fault that @step signals the thread's handled one. */
static void begin_signal(struct tracker *tracker, struct thread *thread,
			 struct tracked_thread *tracked, const struct fault_step *step)
{
	struct fault *fault;

	if (is_bad_access(step))
		find_signalled_fault(tracker, thread, tracked, step);
	else
		open_fault(tracker, thread, tracked, step);
	drop_fault(tracker, &tracked->handled);
	fault = tracked->handled = tracked->open;
	tracked->open = NULL;
	fault->signal = step->signal;
	fault->signal_code = step->signal_code;
	/* Without BPF the signal's copy may be deeper than the fault's, unless it overflowed. */
	if (step->has_state && (step->details || !fault->has_state ||
				(fault->user.full && step->user.size > fault->user.size)))
		keep_state(fault, step);
}

/* Whether the handler raised the signal again, or had no stack to run on. */
static bool handling_failed(const struct fault *handled, const struct fault_step *step)
{
	if (!handled || !step->signal_kills)
		return false;
	if (step->signal_code == SI_KERNEL)
		return step->signal == SIGSEGV && step->ip == handled->ip;
	return step->signal_code == SI_TKILL && step->signal == handled->signal &&
	       (handled->signal_code > 0 || step->time_ns - handled->end_ns < LONGEST_HANDLER_NS);
}

static void on_signal(struct tracker *tracker, struct thread *thread,
		      struct tracked_thread *tracked, const struct fault_step *step)
{
	bool was_sent = step->signal_code <= 0 && step->signal_code != SI_TKILL;
	struct fault *fault;

	/* Watchdogs send SIGABRT, to learn where a program hangs. */
	if (was_sent && step->signal != SIGABRT)
		return;
	if (step->details && step->details->exception.access)
		tracked->exceptions[false] = step->details->exception;
	if (handling_failed(tracked->handled, step))
		close_open_fault(tracker, thread, tracked);
	else
		begin_signal(tracker, thread, tracked, step);
	fault = tracked->handled;
	keep_details(fault, step);
	fault->outcome = step->signal_kills ? OUTCOME_CRASH : OUTCOME_HANDLED;
	fault->end_ns = step->time_ns;
	if (fault->selected ||
	    (step->signal_kills && source_wants(tracker->source, thread, fault->cpu)))
		tracker->on_fault(tracker->context, thread, fault);
	if (step->signal_kills)
		drop_fault(tracker, &tracked->handled);
}

void tracker_step(struct tracker *tracker, struct thread *thread, const struct fault_step *step)
{
	uint64_t tid = (uint64_t)thread_tid(thread);
	struct tracked_thread *tracked = map_get(&tracker->threads, tid);

	if (!tracked) {
		tracked = xnew(struct tracked_thread);
		map_put(&tracker->threads, tid, tracked);
	}
	switch (step->kind) {
	case STEP_ACCESS:
		tracked->exceptions[step->in_kernel] =
			(struct exception){ step->address, step->ip, step->access };
		break;
	case STEP_BEGIN:
		open_fault(tracker, thread, tracked, step);
		tracked->open->begin_ns = step->time_ns;
		select_fault(tracker, thread, tracked->open, step);
		break;
	case STEP_MINOR:
	case STEP_MAJOR:
		on_served(tracker, thread, tracked, step);
		break;
	case STEP_SIGNAL:
		on_signal(tracker, thread, tracked, step);
		break;
	}
}

static struct thread *thread_of(struct tracker *tracker, const struct fault *fault)
{
	return threads_find(engine_threads(tracker->source->engine), fault->task->pid,
			    fault->task->tid);
}

static void forget_thread(struct tracker *tracker, struct tracked_thread *tracked)
{
	drop_fault(tracker, &tracked->handled);
	free(tracked);
}

void tracker_end_thread(struct tracker *tracker, struct thread *thread, bool exited)
{
	struct tracked_thread *tracked =
		map_remove(&tracker->threads, (uint64_t)thread_tid(thread));

	if (!tracked)
		return;
	if (tracked->open && !tracked->open->in_kernel)
		tracked->open->awaits_exit_status =
			exited && thread_pid(thread) == tracker->command_pid;
	close_open_fault(tracker, thread, tracked);
	forget_thread(tracker, tracked);
}

void tracker_sweep(struct tracker *tracker, uint64_t now_ns)
{
	if (now_ns < tracker->swept_ns + SWEEP_INTERVAL_NS)
		return;
	tracker->swept_ns = now_ns;
	map_for_each(entry, &tracker->threads) {
		struct tracked_thread *tracked = entry->value;
		const struct fault *fault = tracked->open;
		struct thread *thread;

		if (!fault || !fault->selected || now_ns < fault->begin_ns + SWEEP_INTERVAL_NS)
			continue;
		thread = thread_of(tracker, fault);
		/* A bad pointer in a syscall ends in EFAULT, and no end is reported for it. */
		if (now_ns > fault->begin_ns + LONGEST_FAULT_NS ||
		    (fault->in_kernel && !address_space_find(thread_space(thread), fault->address)))
			close_open_fault(tracker, thread, tracked);
	}
}

void tracker_finish(struct tracker *tracker)
{
	map_for_each(entry, &tracker->threads) {
		struct tracked_thread *tracked = entry->value;

		if (tracked->open)
			close_open_fault(tracker, thread_of(tracker, tracked->open), tracked);
		forget_thread(tracker, tracked);
	}
	map_free(&tracker->threads, NULL);
	vector_for_each(spare, &tracker->spares)
		destroy_fault(*spare);
	vector_free(&tracker->spares);
}
