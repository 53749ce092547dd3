/* Finds deadlocks, and threads that have long waited for something that they need. */
#include <ttop/base/hash.h>
#include <ttop/base/units.h>
#include <ttop/process/task.h>

#include "detector.h"
#include "futex_use.h"
#include "hang_wording.h"

/* A wait is a hang after this long, or sooner if the trace cannot show its start or end. */
#define HANG_NS (2 * NS_PER_S)
#define CUT_HANG_NS (800 * NS_PER_MS)
#define OLDER_HANG_NS (400 * NS_PER_MS)
/* Some locks wake their waiters now and then, which starts the wait afresh. */
#define RENEWED_HANG_NS (50 * NS_PER_MS)
/* It must also be this many times as long as any wait for the same thing that has ended. */
#define BEYOND_USUAL 3
#define MAX_OBJECTS 4096

struct hangs {
	struct look coming, latest, previous;
	struct look fatal;     /* the last before a process in it was killed */
	struct map killed;     /* the pids of those */
	struct map cut_us;     /* by tid: its last wait that a signal ended */
	struct map longest_us; /* by wait_object_key() */
};

struct search {
	const struct hangs *hangs;
	const struct look *look;
	struct map groups; /* of struct hang, by what holds them up */
};

static void note_finished(struct hangs *hangs, const struct event *event)
{
	uint64_t us = wait_number(event, "stalled_ns") / NS_PER_US;

	if (us * NS_PER_US * BEYOND_USUAL < OLDER_HANG_NS || wait_number(event, "ongoing") ||
	    wait_number(event, "count"))
		return;
	if (wait_number(event, "signalled")) {
		if (hangs->cut_us.count == MAX_OBJECTS)
			map_free(&hangs->cut_us, NULL);
		map_put(&hangs->cut_us, event->task->tid, (void *)(uintptr_t)us);
		return;
	}
	if (hangs->longest_us.count == MAX_OBJECTS)
		map_free(&hangs->longest_us, NULL);
	if (us > (uintptr_t)map_get(&hangs->longest_us, wait_object_key(event)))
		map_put(&hangs->longest_us, wait_object_key(event), (void *)(uintptr_t)us);
}

/* Whoever loses patience with a hung command kills it, and still wants to know why it hung. */
static void note_kill(struct hangs *hangs, pid_t pid)
{
	const struct look *look =
		look_thread(&hangs->latest, pid) ? &hangs->latest : &hangs->previous;
	const struct event *thread = look_thread(look, pid),
			   *kept = look_thread(&hangs->fatal, pid);

	if (!thread)
		return;
	if (!kept || kept->time_ns != thread->time_ns) {
		look_free(&hangs->fatal);
		map_free(&hangs->killed, NULL);
		hangs->fatal = look_copy(look);
	}
	map_put(&hangs->killed, pid, hangs);
}

static void add(void *state, const struct event *event)
{
	struct hangs *hangs = state;

	if (look_add(&hangs->coming, event)) {
		look_free(&hangs->previous);
		hangs->previous = hangs->latest;
		hangs->latest = hangs->coming;
		hangs->coming = (struct look){ 0 };
	} else if (event->task && event_is_kind(event, "wait")) {
		note_finished(hangs, event);
	} else if (event->task && event_is_kind(event, "exit") &&
		   event_field(event, "signal").kind != VALUE_NONE) {
		note_kill(hangs, event->task->pid);
	}
}

static bool is_fatal(const struct search *search)
{
	return search->look == &search->hangs->fatal;
}

/* How long the wait had lasted at the kill, which came after the look; 0 if that is unknown. */
static uint64_t final_age(const struct search *search, const struct event *thread)
{
	uint64_t us = (uintptr_t)map_get(&search->hangs->cut_us, thread->task->tid);

	return is_fatal(search) ? us * NS_PER_US : 0;
}

static bool is_long(const struct search *search, const struct event *thread, uint64_t ns)
{
	uint64_t usual_us = (uintptr_t)map_get(&search->hangs->longest_us, wait_object_key(thread));

	if (is_fatal(search))
		return ns && MAX(ns, final_age(search, thread)) >= CUT_HANG_NS;
	if (ns < usual_us * NS_PER_US * BEYOND_USUAL)
		return false;
	return ns >= (wait_number(thread, "at_least") ? OLDER_HANG_NS :
		      search->look->is_last	      ? CUT_HANG_NS :
							HANG_NS);
}

static bool is_stalled(const struct search *search, const struct event *thread)
{
	return is_long(search, thread, wait_number(thread, "stalled_ns"));
}

static bool is_subject(const struct search *search, const struct event *thread)
{
	bool was_killed = map_get(&search->hangs->killed, thread->task->pid);

	return !wait_number(thread, "untraced") && was_killed == is_fatal(search);
}

/* Of the threads that one thing holds up, the one with the most to tell speaks for all. */
static void join_group(struct search *search, uint64_t key, const struct event *thread, int merit,
		       enum hang_kind kind)
{
	struct hang *hang = map_get(&search->groups, key);

	if (!hang) {
		hang = xnew(struct hang);
		*hang = (struct hang){ kind, search->look, .was_killed = is_fatal(search) };
		map_put(&search->groups, key, hang);
	}
	vector_push(&hang->threads, thread);
	if (hang->head && merit <= hang->merit)
		return;
	hang->head = thread;
	hang->merit = merit;
	hang->final_ns = final_age(search, thread);
}

static bool is_real_cycle(const struct search *search, const struct chain *chain)
{
	bool has_stall = false, is_old = true;

	if (chain->cycle_start == chain->count)
		return false;
	for (size_t i = chain->cycle_start; i < chain->count; i++) {
		if (wait_number(chain->links[i], "deadlock"))
			return true;
		has_stall |= is_stalled(search, chain->links[i]);
		is_old &= is_long(search, chain->links[i],
				  wait_number(chain->links[i], "duration_ns"));
	}
	return has_stall && is_old;
}

static bool join_cycle(struct search *search, const struct chain *chain)
{
	pid_t lowest = chain->links[chain->count - 1]->task->tid;

	if (!is_real_cycle(search, chain))
		return false;
	for (size_t i = chain->cycle_start; i < chain->count; i++)
		lowest = MIN(lowest, chain->links[i]->task->tid);
	join_group(search, hash_add(HANG_CYCLE, lowest), chain->links[0],
		   (chain->links[0]->task->tid == lowest) - 2 * (int)chain->cycle_start,
		   HANG_CYCLE);
	return true;
}

/* A thread is held up if it is stalled itself, or waits for an untraced one that is. */
static bool is_held_up(const struct search *search, const struct chain *chain)
{
	for (size_t i = 0; i < chain->count; i++) {
		if (i && !wait_number(chain->links[i], "untraced"))
			break;
		if (is_stalled(search, chain->links[i]))
			return true;
	}
	return false;
}

static bool waits_again(const struct search *search, const struct event *thread)
{
	const struct event *earlier = look_thread(&search->hangs->previous, thread->task->tid);

	return earlier && wait_object_key(earlier) == wait_object_key(thread) &&
	       wait_number(thread, "duration_ns") >= RENEWED_HANG_NS;
}

static bool join_ownerless(struct search *search, const struct event *thread)
{
	bool is_lock = wait_has_text(thread, "object", "lock");
	uint64_t key = hash_add(HANG_OWNERLESS, thread->task->pid);

	if (look_holder(search->look, thread) ||
	    (!is_lock && !wait_has_text(thread, "object", "futex")))
		return false;

	enum futex_use use = is_lock ? FUTEX_USE_LOCK : futex_use_of(thread);
	bool is_old = is_long(search, thread, wait_number(thread, "duration_ns"));

	if (use == FUTEX_USE_LOCK && (is_old || (!is_lock && waits_again(search, thread))))
		join_group(search, key, thread, 2, HANG_OWNERLESS);
	else if (is_old && wait_number(thread, "endless"))
		join_group(search, hash_add(key, 1), thread, use == FUTEX_USE_UNKNOWN,
			   HANG_ENDLESS);
	return true;
}

/* From outside the trace, as for a prompt that nobody sees, or a file name that was forgotten. */
static bool awaits_input(const struct search *search, const struct chain *chain)
{
	const struct event *thread = chain->links[0];
	bool is_piped = wait_has_text(thread, "object", "pipe") && chain->count > 1 &&
			wait_number(chain->links[1], "untraced");

	return (is_piped || wait_has_text(thread, "object", "terminal")) && !is_fatal(search) &&
	       !wait_number(thread, "idle") &&
	       is_long(search, thread, wait_number(thread, "duration_ns"));
}

static void examine(struct search *search, const struct event *thread)
{
	struct chain chain;

	if (!is_subject(search, thread) || join_ownerless(search, thread))
		return;
	chain_follow(&chain, search->look, thread);
	if (join_cycle(search, &chain))
		return;
	if (!is_held_up(search, &chain)) {
		if (awaits_input(search, &chain))
			join_group(search, hash_add(HANG_INPUT, thread->task->pid), thread, 0,
				   HANG_INPUT);
		return;
	}

	int merit = (int)chain.count + (is_stalled(search, thread) ? MAX_CHAIN : 0);

	/* Among equals, the main thread has the name by which the process is known. */
	join_group(search, wait_object_key(chain.links[chain.count - 1]), thread,
		   2 * merit + (thread->task->tid == thread->task->pid), HANG_STALL);
}

static void report_look(const struct hangs *hangs, const struct look *look,
			struct finding_list *list)
{
	struct search search = { hangs, look };

	vector_for_each(thread, look)
		examine(&search, *thread);
	map_for_each(entry, &search.groups) {
		struct hang *hang = entry->value;

		word_hang(list, hang);
		vector_free(&hang->threads);
	}
	map_free(&search.groups, free);
}

static void report(void *state, uint64_t now_ns, struct finding_list *list)
{
	const struct hangs *hangs = state;

	report_look(hangs, &hangs->latest, list);
	report_look(hangs, &hangs->fatal, list);
}

static void release(void *state)
{
	struct hangs *hangs = state;

	look_free(&hangs->coming);
	look_free(&hangs->latest);
	look_free(&hangs->previous);
	look_free(&hangs->fatal);
	map_free(&hangs->killed, NULL);
	map_free(&hangs->cut_us, NULL);
	map_free(&hangs->longest_us, NULL);
}

const struct detector hang_detector = { sizeof(struct hangs), add, report, release };
