#include "time_shares.h"

#include <ttop/base/hash.h>
#include <ttop/base/units.h>
#include <ttop/callchain/stack.h>
#include <ttop/process/task.h>

#include "looks.h"

#define MAX_THREADS 8192
#define MAX_SHARES 8192

static void free_share(void *value)
{
	struct share *share = value;

	event_free(share->example);
	free(share);
}

static void free_thread(void *value)
{
	struct thread_time *thread = value;

	event_free(thread->queued.example);
	map_free(&thread->waits, free_share);
	map_free(&thread->samples, free_share);
	free(thread);
}

void time_shares_free(struct time_shares *shares)
{
	map_free(&shares->threads, free_thread);
}

static void drop_shares_below(struct map *map, uint64_t least_ns)
{
	struct map kept = { 0 };

	map_for_each(entry, map) {
		if (((struct share *)entry->value)->ns >= least_ns)
			map_put(&kept, entry->key, entry->value);
		else
			free_share(entry->value);
	}
	map_free(map, NULL);
	*map = kept;
}

static void drop_below(struct time_shares *shares, uint64_t least_ns)
{
	struct map kept = { 0 };

	shares->share_count = 0;
	map_for_each(entry, &shares->threads) {
		struct thread_time *thread = entry->value;

		if (thread->total_ns < least_ns) {
			free_thread(thread);
			continue;
		}
		drop_shares_below(&thread->waits, least_ns);
		drop_shares_below(&thread->samples, least_ns);
		shares->share_count += thread->waits.count + thread->samples.count;
		map_put(&kept, entry->key, thread);
	}
	map_free(&shares->threads, NULL);
	shares->threads = kept;
}

/* Forgets the smallest, which only makes the others' shares seem smaller than they are. */
static void make_room(struct time_shares *shares)
{
	if (shares->threads.count < MAX_THREADS && shares->share_count < MAX_SHARES)
		return;
	for (uint64_t least_ns = 4 * NS_PER_MS;
	     shares->threads.count > MAX_THREADS * 3 / 4 || shares->share_count > MAX_SHARES / 2;
	     least_ns *= 2) {
		if (least_ns > UINT64_MAX / 2) {
			time_shares_free(shares);
			shares->share_count = 0;
			return;
		}
		drop_below(shares, least_ns);
	}
}

static struct thread_time *thread_of(struct time_shares *shares, pid_t tid)
{
	make_room(shares);

	struct thread_time *thread = map_get(&shares->threads, tid);

	if (!thread) {
		thread = xnew(struct thread_time);
		map_put(&shares->threads, tid, thread);
	}
	return thread;
}

static void grow_share(struct share *share, const struct event *event)
{
	uint64_t ns = wait_number(event, "duration_ns");

	share->ns += ns;
	share->count += MAX(wait_number(event, "count"), 1);
	if (share->example && ns <= wait_number(share->example, "duration_ns"))
		return;
	event_free(share->example);
	share->example = event_copy(event);
}

static void add_share(struct time_shares *shares, struct map *map, uint64_t key,
		      const struct event *event)
{
	struct share *share = map_get(map, key);

	if (!share) {
		share = xnew(struct share);
		map_put(map, key, share);
		shares->share_count++;
	}
	grow_share(share, event);
}

static void note_look(struct time_shares *shares, const struct event *event)
{
	struct thread_time *thread = thread_of(shares, event->task->tid);

	thread->seen_in_look = shares->looks + 1;
	thread->was_ready = wait_has_text(event, "state", "running") ||
			    wait_has_text(event, "state", "runnable") ||
			    wait_has_text(event, "state", "throttled");
	thread->serves |=
		wait_number(event, "idle") && event_field(event, "set").kind != VALUE_NONE;
}

void time_shares_add(struct time_shares *shares, const struct event *event)
{
	bool is_sample = event_is_kind(event, "sample");

	shares->looks += event_is_kind(event, "look");
	if (!event->task || (!is_sample && !event_is_kind(event, "wait")))
		return;
	if (event->flags & EVENT_QUIET)
		note_look(shares, event);
	if (event->flags & (EVENT_QUIET | EVENT_INTERIM))
		return;

	struct thread_time *thread = thread_of(shares, event->task->tid);
	uint64_t ns = wait_number(event, "duration_ns"),
		 code = event->stack ? event->stack->code_hash : 0;
	uint64_t start_ns = event->time_ns - MIN(ns, event->time_ns);

	shares->first_ns = shares->last_ns ? MIN(shares->first_ns, start_ns) : start_ns;
	shares->last_ns = MAX(shares->last_ns, event->time_ns);
	if (wait_has_text(event, "state", "runnable")) {
		grow_share(&thread->queued, event);
		return;
	}
	thread->total_ns += ns;
	thread->cpu_ns += is_sample ? ns : 0;
	if (is_sample && event->stack)
		add_share(shares, &thread->samples, code, event);
	else if (wait_has_text(event, "object", "timer"))
		add_share(shares, &thread->waits, code, event);
	else if (wait_number(event, "stalled_ns") || wait_has_text(event, "state", "throttled"))
		add_share(shares, &thread->waits, wait_object_key(event), event);
}
