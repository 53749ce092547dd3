#include "now_threads.h"

#include <ttop/base/hash.h>
#include <ttop/sources/time.h>

/* How far before a look its threads, and the samples of those that run, are looked for. */
#define SEARCHED_EVENTS 32768
#define FRESH_SAMPLE_NS NS_PER_S
/* Shorter waits for what a thread needs are part of its ordinary work. */
#define NOTABLE_NS (200 * NS_PER_MS)

static void free_event(void *event)
{
	event_free(event);
}

void now_threads_free(struct now_threads *now)
{
	vector_for_each(group, &now->groups) {
		vector_free(&(*group)->threads);
		free(*group);
	}
	vector_free(&now->groups);
	map_free(&now->by_tid, free_event);
	*now = (struct now_threads){ 0 };
}

static bool is_look(const struct event *event)
{
	return event->flags & EVENT_QUIET && !strcmp(event->type->kind, "look");
}

static bool is_blocked(const struct event *thread)
{
	const char *state = value_text(event_value(thread, TIME_STATE)) ?: "";

	return strcmp(state, "running") != 0 && strcmp(state, "runnable") != 0 &&
	       strcmp(state, "throttled") != 0;
}

/* A thread that runs cannot be read from outside, so it gets the stack of its latest sample. */
static void collect(struct now_threads *now, const struct history *history, uint64_t end)
{
	const struct event *look = history_at(history, end);
	uint64_t missing = event_value(look, LOOK_THREADS).as.number;
	uint64_t first = MAX(history->first, end - MIN(end, SEARCHED_EVENTS));

	for (uint64_t number = end; number-- > first;) {
		const struct event *event = history_at(history, number);
		struct event *thread = event->task ? map_get(&now->by_tid, event->task->tid) : NULL;

		if (!missing && event->time_ns + FRESH_SAMPLE_NS < look->time_ns)
			break;
		if (missing && event->task && event->flags & EVENT_QUIET && !thread) {
			map_put(&now->by_tid, event->task->tid, event_copy(event));
			missing--;
		} else if (thread && !thread->stack && time_is_sample(event) &&
			   !is_blocked(thread)) {
			thread->stack = shared_get(event->stack);
		}
	}
}

static uint64_t number_of(const struct event *thread, enum time_slot slot)
{
	return event_value(thread, slot).as.number;
}

static int urgency_of(const struct event *thread)
{
	if (number_of(thread, WAIT_UNTRACED))
		return 1;
	if (number_of(thread, WAIT_DEADLOCK))
		return 5;
	if (number_of(thread, WAIT_STALLED) >= NOTABLE_NS)
		return 4;
	if (!is_blocked(thread))
		return 3;
	return number_of(thread, WAIT_IDLE) ? 0 : 2;
}

/* Not by duration, since rows would change places all the time. */
static int compare_threads(const void *left, const void *right)
{
	const struct event *a = *(const struct event *const *)left;
	const struct event *b = *(const struct event *const *)right;

	return COMPARE(urgency_of(b), urgency_of(a)) ?: COMPARE(a->task->tid, b->task->tid);
}

static uint64_t key_of(const struct event *thread)
{
	uint64_t key = hash_add(value_hash(event_value(thread, TIME_STATE)),
				value_hash(event_value(thread, WAIT_CALL)));

	key = hash_add(key, number_of(thread, WAIT_UNTRACED));
	if (thread->stack && thread->stack->depth)
		return hash_add(key, thread->stack->code_hash);
	return hash_add(hash_add(key, thread->task->pid), value_hash(event_value(thread, TIME_ON)));
}

static void add_to_group(struct now_threads *now, struct map *groups, const struct event *thread)
{
	struct thread_group *group = map_get(groups, key_of(thread));

	if (!group) {
		group = xnew(struct thread_group);
		*group = (struct thread_group){ key_of(thread), .has_one_object = true };
		map_put(groups, group->key, group);
		vector_push(&now->groups, group);
	}
	vector_push(&group->threads, thread);
	group->has_one_object &= value_hash(event_value(thread, TIME_ON)) ==
				 value_hash(event_value(group->threads.items[0], TIME_ON));
	now->shown += !number_of(thread, WAIT_UNTRACED);
	now->deadlocked += number_of(thread, WAIT_DEADLOCK) != 0;
}

static void fold(struct now_threads *now, struct filter *filter)
{
	VECTOR(const struct event *) sorted = { 0 };
	struct map groups = { 0 };

	map_for_each(entry, &now->by_tid)
		if (filter_matches(filter, entry->value))
			vector_push(&sorted, entry->value);
	vector_sort(&sorted, compare_threads);
	vector_for_each(thread, &sorted)
		add_to_group(now, &groups, *thread);
	vector_free(&sorted);
	map_free(&groups, NULL);
}

bool now_threads_update(struct now_threads *now, const struct history *history,
			struct filter *filter)
{
	uint64_t first = MAX(now->searched, history->first), end = history->end;

	while (end > first && !is_look(history_at(history, end - 1)))
		end--;
	if (end > first) {
		now_threads_free(now);
		now->has_look = true;
		now->left_out = event_value(history_at(history, end - 1), LOOK_LEFT_OUT).as.number;
		collect(now, history, end - 1);
		fold(now, filter);
	}
	now->searched = history->end;
	return end > first;
}
