#include "window.h"

#include <ttop/base/units.h>
#include <ttop/engine/status.h>
#include <ttop/event/retention.h>

#include "../head.h"
#include "../writer.h"

#define NAMES_WAIT_NS (10 * NS_PER_S)

static bool is_beyond(const struct window_request *request, const struct event *event)
{
	if (request->trigger && !event_precedes(request->trigger, event))
		return false;
	return event->time_ns > request->until_ns ||
	       (request->has_last && (int32_t)(event->order - request->last_order) > 0);
}

static bool is_wanted(const struct window_request *request, const struct event *event)
{
	return event->flags & (EVENT_QUIET | EVENT_GAP) || filter_matches(request->filter, event);
}

static void list_events(struct window *window, struct engine *engine,
			const struct window_request *request)
{
	uint64_t next[SOURCE_COUNT], changes = 0, deadline_ns = monotonic_ns() + NAMES_WAIT_NS;
	const struct event *event;

	for (enum source_id id = 0; id < SOURCE_COUNT; id++)
		next[id] = window->histories[id].first;
	while ((event = history_merge_next(window->histories, next)) &&
	       !is_beyond(request, event)) {
		window->covers_any = true;
		window->last_order = event->order;
		if (event->time_ns < request->from_ns)
			continue;
		while (!stack_is_named(event->stack) && monotonic_ns() < deadline_ns)
			changes = engine_wait_for_change(engine, changes, deadline_ns);
		for (; event; event = open_waits_closing(&window->open_waits, event))
			if (is_wanted(request, event))
				vector_push(&window->events, event);
	}
}

/* A flood may have pushed the trigger out of the store. */
static void place_trigger(struct window *window, const struct event *trigger)
{
	struct event_list *events = &window->events;
	size_t at = partition_point(i, 0, events->count, event_precedes(events->items[i], trigger));

	window->trigger_index = at;
	if (at < events->count && events->items[at]->order == trigger->order)
		return;
	vector_push(events, trigger);
	memmove(events->items + at + 1, events->items + at,
		(events->count - 1 - at) * sizeof(*events->items));
	events->items[at] = trigger;
}

void window_take(struct window *window, struct engine *engine, const struct window_request *request)
{
	struct store *store = engine_store(engine);
	const struct history *times = &window->histories[SOURCE_TIME];

	*window = (struct window){ .from_ns = request->from_ns };
	for (enum source_id id = 0; id < SOURCE_COUNT; id++)
		history_refresh(&window->histories[id], store, id);
	window->lacks_memory = store_evicted_until(store) > request->from_ns;

	uint64_t end = partition_point(number, times->first, times->end,
				       !is_beyond(request, history_at(times, number)));

	open_waits_collect(&window->open_waits, times, end, NULL, NULL);
	list_events(window, engine, request);
	window->trigger_index = window->events.count;
	if (request->trigger)
		place_trigger(window, request->trigger);
}

static void put_text(struct buffer *head, const char *key, const char *value)
{
	put_bytes(head, key, strlen(key));
	put_bytes(head, value, strlen(value));
}

static void encode_head(const struct window *window, struct engine *engine, const char *reason,
			struct buffer *head)
{
	struct trace_info info = engine_info(engine);
	bool is_short = (window->lacks_memory || window->lacks_room) && window->events.count;
	uint64_t start_ns =
		MAX(info.start_ns, is_short ? window->events.items[0]->time_ns : window->from_ns);

	/* The wall clock may have been set since the run began. */
	if (engine_status(engine).recorded)
		info.start_wall_ns += start_ns - info.start_ns;
	else
		info.start_wall_ns = wall_ns() - (monotonic_ns() - start_ns);
	info.start_ns = start_ns;
	recording_head_encode(head, &info, engine, 0);
	put_text(head, "saved_on", reason);
	if (is_short)
		put_text(head, "shortened_by", window->lacks_room ? "--rotate" : "--history");
}

/* Returns how many of the events it has room for. */
static size_t encode(const struct window *window, struct engine *engine, const char *reason,
		     size_t max_bytes, struct buffer *out)
{
	struct buffer head = { 0 };
	size_t count = 0;

	buffer_clear(out);
	encode_head(window, engine, reason, &head);

	struct recording_writer *writer = recording_writer_alloc(out, &head);

	while (count < window->events.count &&
	       recording_writer_add(writer, window->events.items[count], max_bytes))
		count++;
	recording_writer_finish(writer, 0);
	recording_writer_free(writer);
	buffer_free(&head);
	return count;
}

void window_encode(struct window *window, struct engine *engine, const char *reason,
		   size_t max_bytes, struct buffer *out)
{
	size_t fitting;

	while ((fitting = encode(window, engine, reason, max_bytes, out)) < window->events.count) {
		bool has_trigger = window->lacks_room && window->trigger_index < fitting;
		/* What led to the trigger gets three quarters of the room. */
		size_t before = MAX(fitting * 3 / 4, window->trigger_index == window->events.count);
		size_t dropped = window->trigger_index - MIN(window->trigger_index, before);

		if (has_trigger)
			break;
		window->lacks_room = true;
		vector_remove(&window->events, 0, dropped);
		window->trigger_index -= dropped;
	}
	window->events.count = fitting;
}

void window_release(struct window *window)
{
	vector_free(&window->events);
	open_waits_free(&window->open_waits);
	for (enum source_id id = 0; id < SOURCE_COUNT; id++)
		history_release(&window->histories[id]);
}
