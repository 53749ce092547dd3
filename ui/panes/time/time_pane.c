/* Pane 6: where threads spend their time. */
#include <ttop/sources/time.h>

#include "now_view.h"

enum shown_time {
	SHOWS_BOTH,
	SHOWS_WAITS,
	SHOWS_SAMPLES,
	SHOWN_TIME_COUNT,
};

struct time_pane {
	struct pane pane;
	enum shown_time shown;
	bool shows_idle;
};

static struct time_pane *time_pane_of(struct pane *pane)
{
	return container_of(pane, struct time_pane, pane);
}

static void format_duration_cell(struct text *out, const struct event *event)
{
	if (event_value(event, WAIT_AT_LEAST).as.number)
		text_add(out, STYLE_DIM, ">");
	text_add_value(out, STYLE_STRONG, event_value(event, TIME_DURATION));
}

/* The call that the thread is blocked in, or else its state. */
static void format_doing(struct text *out, const struct event *event)
{
	struct value call = event_value(event, WAIT_CALL);

	if (call.kind != VALUE_NONE)
		text_add_value(out, STYLE_NAME, call);
	else
		text_add_value(out, time_is_sample(event) ? STYLE_GOOD : STYLE_WARNING,
			       event_value(event, TIME_STATE));
}

static void format_waker(struct text *out, const struct event *event)
{
	struct buffer name = { 0 };

	time_format_task(&name, event, WAIT_WAKER_PID);
	text_take(out, STYLE_PLAIN, &name);
}

#define COLUMN_DOING                                                                \
	{                                                                           \
		{ "DOING", 8, 18, .shrinks = true }, "name", .format = format_doing \
	}
#define COLUMN_ON                                                                     \
	{                                                                             \
		{ "ON", 14, 0, .keeps_path_ends = true }, "on", .shows_repeats = true \
	}

static const struct event_column columns[] = {
	COLUMN_TIME,
	COLUMN_THREAD,
	COLUMN_CONTAINER,
	COLUMN_PLACE,
	{ { "FOR", 7, 9, .align_right = true }, "duration_ns", .format = format_duration_cell },
	COLUMN_DOING,
	COLUMN_ON,
	{ { "WOKEN BY", 8, 23, .drop_rank = SPARE_ROOM_RANK, .hides_if_empty = true },
	  "waker",
	  .format = format_waker },
	COLUMN_CALLER,
	{ { NULL } },
};

static const struct grouping groupings[] = {
	{ "call site", { COLUMN_COMM, COLUMN_DOING, COLUMN_CALLER }, COLUMN_ON },
	{ "stack", { COLUMN_COMM, COLUMN_DOING, COLUMN_CALLER }, COLUMN_ON, "stack" },
	{ "object", { COLUMN_ON }, COLUMN_COMM },
	{ "thread", { COLUMN_THREAD, { { "STATE", 8, 15 }, "state" } }, COLUMN_CALLER },
	{ "waker", { COLUMN_COMM, { { "WOKEN BY", 8, 16 }, "waker" } }, COLUMN_ON },
	{ NULL },
};

static bool accepts(struct pane *pane, const struct event *event)
{
	const struct time_pane *time = time_pane_of(pane);

	if (!time->shows_idle && event_value(event, WAIT_IDLE).as.number)
		return false;
	return time->shown == SHOWS_BOTH || time_is_sample(event) == (time->shown == SHOWS_SAMPLES);
}

/* Whether the shown view is made of the events that accepts() lets through. */
static bool shows_events(struct pane *pane)
{
	return pane_view(pane)->class->adds_up || pane_view(pane)->class == &stream_view;
}

static void describe_state(struct pane *pane, struct text *line)
{
	const struct time_pane *time = time_pane_of(pane);

	if (!shows_events(pane))
		return;
	if (time->shown != SHOWS_BOTH) {
		text_separate(line);
		text_add(line, STYLE_WARNING, time->shown == SHOWS_WAITS ? "waits (u)" : "CPU (u)");
	}
	if (time->shown != SHOWS_SAMPLES) {
		text_separate(line);
		text_add(line, STYLE_DIM, time->shows_idle ? "idle too (z)" : "idle hidden (z)");
	}
}

static void describe_empty(struct pane *pane, struct document *document)
{
	if (now_describe_empty(pane, document))
		return;
	document_printf(document, STYLE_PLAIN,
			"This pane shows where threads spend their time, waiting or on a CPU.");
	if (pane->status.state == SOURCE_RUNNING)
		document_printf(document, STYLE_PLAIN, "Nothing has been seen yet.");
	else if (!engine_status(pane->engine).ended)
		document_printf(document, STYLE_PLAIN, "x starts tracing that.");
	if (pane->history.end && !time_pane_of(pane)->shows_idle)
		document_printf(document, STYLE_PLAIN,
				"z shows the threads that only wait for work.");
}

static bool act(struct pane *pane, enum action action)
{
	struct time_pane *time = time_pane_of(pane);

	if (action == ACTION_TIME_KIND)
		time->shown = (time->shown + 1) % SHOWN_TIME_COUNT;
	else if (action == ACTION_IDLE)
		time->shows_idle = !time->shows_idle;
	else
		return false;
	if (!shows_events(pane))
		pane_show_view(pane, &top_view);
	pane_rescan(pane);
	return true;
}

static void add_hints(struct pane *pane, struct hints *hints)
{
	if (shows_events(pane))
		hints_add(hints, ACTION_TIME_KIND, NULL);
}

const struct pane_class time_pane = {
	.size = sizeof(struct time_pane),
	.columns = columns,
	.groupings = groupings,
	.views = { &now_view, &top_view, &tree_view, &flame_view, &stream_view },
	.divides_time = true,
	.accepts = accepts,
	.describe_state = describe_state,
	.describe_empty = describe_empty,
	.describe_event = now_describe_wait,
	.act = act,
	.add_hints = add_hints,
};
