#include <ttop/event/open_waits.h>
#include <ttop/process/task.h>

static bool is_look(const struct event *event)
{
	return event->flags & EVENT_QUIET && event->flags & EVENT_INTERIM;
}

/* A look can come just after the end of the wait that it saw. */
static bool has_ended(const struct event *look, const struct event *finished)
{
	uint64_t duration_ns = event_role(look, ROLE_DURATION).as.number;

	return !duration_ns || (finished && finished->time_ns + duration_ns / 2 > look->time_ns);
}

void open_waits_collect(struct open_waits *waits, const struct history *history, uint64_t end,
			open_wait_test *accepts, void *context)
{
	struct map looks = { 0 }, finished = { 0 }; /* by tid: the latest of each */

	for (uint64_t number = history->first; number < end; number++) {
		const struct event *event = history_at(history, number);

		if (event->task && is_look(event))
			map_put(&looks, event->task->tid, (void *)(uintptr_t)(number + 1));
		else if (event->task && !(event->flags & (EVENT_QUIET | EVENT_INTERIM)) &&
			 event_role(event, ROLE_DURATION).kind != VALUE_NONE)
			map_put(&finished, event->task->tid, (void *)event);
	}
	map_for_each(entry, &looks) {
		uint64_t number = (uintptr_t)entry->value - 1;
		const struct event *look = history_at(history, number);
		struct event *closing = event_copy(look);

		closing->flags &= ~(EVENT_QUIET | EVENT_INTERIM);
		if (has_ended(look, map_get(&finished, entry->key)) ||
		    (accepts && !accepts(context, closing, number)))
			event_free(closing);
		else
			map_put(&waits->closings, (uintptr_t)look, closing);
	}
	map_free(&looks, NULL);
	map_free(&finished, NULL);
}

const struct event *open_waits_closing(const struct open_waits *waits, const struct event *event)
{
	return map_get(&waits->closings, (uintptr_t)event);
}

static void free_closing(void *closing)
{
	event_free(closing);
}

void open_waits_free(struct open_waits *waits)
{
	map_free(&waits->closings, free_closing);
}
