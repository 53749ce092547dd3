#include <ttop/explain/wait_chains.h>

#define MAX_LINKS 64
#define TOLD_LINKS 6

struct process {
	VECTOR_FIELDS(struct waiter *);
	struct waiter *best, *second; /* the most telling threads */
	bool is_complete, is_stuck;
};

static struct process *process_of(struct waiters *waiters, pid_t pid)
{
	struct process *process = map_get(&waiters->processes, pid);

	if (!process) {
		process = xnew(struct process);
		map_put(&waiters->processes, pid, process);
	}
	return process;
}

size_t waiters_add(struct waiters *waiters, struct waiter *waiter)
{
	struct process *process = process_of(waiters, waiter->pid);

	vector_push(waiters, waiter);
	vector_push(process, waiter);
	map_put(&waiters->by_tid, waiter->tid, waiter);
	return process->count;
}

void waiters_complete(struct waiters *waiters, pid_t pid)
{
	process_of(waiters, pid)->is_complete = true;
}

bool waiters_are_complete(const struct waiters *waiters, pid_t pid)
{
	const struct process *process = map_get(&waiters->processes, pid);

	return process && process->is_complete;
}

static void free_process(void *process)
{
	vector_free((struct process *)process);
	free(process);
}

void waiters_free(struct waiters *waiters)
{
	vector_free(waiters);
	map_free(&waiters->by_tid, NULL);
	map_free(&waiters->processes, free_process);
}

static bool holders_are_stuck(const struct waiters *waiters, const struct wait *wait)
{
	vector_for_each(id, &wait->holders) {
		const struct waiter *thread = map_get(&waiters->by_tid, *id);
		const struct process *process = map_get(&waiters->processes, *id);

		if (wait->held_by_thread ? !thread || !thread->is_stuck :
					   !process || !process->is_stuck)
			return false;
	}
	return true;
}

/* Any thread of a process could read its pipe or release its lock. True if any was freed. */
static bool free_some(struct waiters *waiters)
{
	bool has_freed = false;

	map_for_each(entry, &waiters->processes) {
		struct process *process = entry->value;

		process->is_stuck = process->is_complete && process->count;
		vector_for_each(thread, process)
			process->is_stuck &= (*thread)->is_stuck;
	}
	vector_for_each(waiter, waiters) {
		if ((*waiter)->is_stuck && !holders_are_stuck(waiters, &(*waiter)->wait)) {
			(*waiter)->is_stuck = false;
			has_freed = true;
		}
	}
	return has_freed;
}

/* How well the thread explains why its process does not do what another waits for. */
static int interest_of(const struct waiter *waiter)
{
	if (!waiter)
		return -1;

	bool is_held_up =
		waiter->condition ? !waiter->is_running : waiter->wait.need == NEEDS_ANSWER;
	int rank = is_held_up			   ? 4 :
		   waiter->is_running		   ? 3 :
		   waiter->wait.need == NEEDS_WORK ? 0 :
		   waiter->wait.holders.count	   ? 2 :
						     1;

	return 2 * rank + (waiter->tid == waiter->pid);
}

static void rank_threads(struct process *process)
{
	process->best = process->second = NULL;
	vector_for_each(thread, process) {
		if (interest_of(*thread) > interest_of(process->best)) {
			process->second = process->best;
			process->best = *thread;
		} else if (interest_of(*thread) > interest_of(process->second)) {
			process->second = *thread;
		}
	}
}

static void mark_endless(struct process *process)
{
	bool is_endless = process->is_complete;

	vector_for_each(thread, process)
		is_endless &= (*thread)->wait.is_private && !(*thread)->wait.is_timed;
	vector_for_each(thread, process)
		(*thread)->is_endless = is_endless;
}

static struct waiter *choose_holder(const struct waiters *waiters, const struct waiter *waiter)
{
	struct waiter *chosen = NULL, *own = NULL;

	vector_for_each(id, &waiter->wait.holders) {
		const struct process *process = map_get(&waiters->processes, *id);

		if (waiter->wait.held_by_thread)
			return map_get(&waiters->by_tid, *id);
		if (process && *id == waiter->pid)
			own = process->best == waiter && process->second ? process->second :
									   process->best;
		else if (process && interest_of(process->best) > interest_of(chosen))
			chosen = process->best;
	}
	return chosen ?: own;
}

static bool leads_back(const struct waiter *start)
{
	const struct waiter *at = start->holder;

	for (int i = 0; at && at != start && i < MAX_LINKS; i++)
		at = at->holder;
	return at == start;
}

/* A subscriber and its server both wait for news. */
static void excuse_subscriber(struct waiter *waiter)
{
	if (!waiter->wait.may_be_idle || !waiter->holder || waiter->holder->wait.need != NEEDS_WORK)
		return;
	waiter->wait.need = NEEDS_UNKNOWN;
	waiter->wait.verb = NULL;
}

void waiters_link(struct waiters *waiters)
{
	vector_for_each(waiter, waiters)
		(*waiter)->is_stuck = !(*waiter)->condition && (*waiter)->wait.has_all_holders;
	while (free_some(waiters))
		;
	map_for_each(entry, &waiters->processes) {
		rank_threads(entry->value);
		mark_endless(entry->value);
	}
	vector_for_each(waiter, waiters)
		(*waiter)->holder = choose_holder(waiters, *waiter);
	vector_for_each(waiter, waiters) {
		(*waiter)->is_in_cycle = leads_back(*waiter);
		excuse_subscriber(*waiter);
	}
}

void waiter_format_activity(struct buffer *out, const struct waiter *waiter)
{
	const struct wait *wait = &waiter->wait;

	if (waiter->condition) {
		buffer_add_text(out, waiter->condition);
	} else if (wait->object == WAIT_TIMER) {
		buffer_add_text(out, "sleeps");
	} else if (wait->object == WAIT_CHILD || wait->object == WAIT_THREAD) {
		buffer_printf(out, "waits for its %s", wait_object_name(wait->object));
	} else if (wait->object == WAIT_SIGNAL) {
		buffer_add_text(out, "waits for a signal");
	} else if (wait->on.length) {
		bool is_idle = wait->need == NEEDS_WORK && wait->object != WAIT_FUTEX;

		buffer_printf(out, "%s %.*s",
			      is_idle	 ? "waits for work on" :
			      wait->verb ?:
					   "waits for",
			      (int)wait->on.length, wait->on.data);
	} else {
		buffer_printf(out, "waits in %s", waiter->call ?: "the kernel");
	}
	if (wait->remark.length)
		buffer_printf(out, " (%.*s)", (int)wait->remark.length, wait->remark.data);
}

static void add_link(struct buffer *out, const struct waiter *waiter)
{
	const struct waiter *holder = waiter->holder;
	size_t count = waiter->wait.holders.count;

	if (waiter->wait.relation)
		buffer_printf(out, "%s ", waiter->wait.relation);
	if (holder == waiter)
		buffer_add_text(out, "itself");
	else
		buffer_printf(out, "%s (%s %d%s)", holder->comm,
			      holder->tid == holder->pid ? "pid" : "thread", holder->tid,
			      count > 1 ? ", among others" : "");
}

static bool was_told(const struct waiter *start, int links, const struct waiter *waiter)
{
	for (; links >= 0; links--, start = start->holder)
		if (start == waiter)
			return true;
	return false;
}

void waiter_format_chain(struct buffer *out, const struct waiter *waiter)
{
	const struct waiter *at = waiter;

	for (int told = 0; at->holder; told++, at = at->holder) {
		if (told)
			buffer_add_text(out, at->wait.relation ? ", " : " ");
		add_link(out, at);
		if (was_told(waiter, told, at->holder))
			return;
		if (told == TOLD_LINKS) {
			buffer_add_text(out, ", and so on");
			return;
		}
		buffer_add_text(out, ", which ");
		waiter_format_activity(out, at->holder);
	}
}
