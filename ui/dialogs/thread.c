/* What one thread did around an event, from all sources. */
#include <ttop/base/units.h>

#include "ui/screen/screen_private.h"

#define EVENTS_EACH_WAY 500
/* Limits the search in each direction, so that the dialog opens at once. */
#define MAX_EVENTS_SEARCHED 300000

struct thread_dialog {
	struct dialog dialog;
	event_action *act;
	struct event *centre;
	struct event_copies events;
	struct scroller scroller;
	struct table table;
};

static struct thread_dialog *thread_of(struct dialog *dialog)
{
	return container_of(dialog, struct thread_dialog, dialog);
}

static void collect(struct thread_dialog *thread, const struct history *history, int direction)
{
	uint64_t number = history_find_time(history, thread->centre->time_ns) - (direction < 0);

	for (size_t found = 0, steps = 0; found < EVENTS_EACH_WAY && steps < MAX_EVENTS_SEARCHED &&
					  number >= history->first && number < history->end;
	     steps++, number += direction) {
		const struct event *event = history_at(history, number);

		if (!event->task || event->task->tid != thread->centre->task->tid ||
		    event->flags & EVENT_QUIET || event->order == thread->centre->order)
			continue;
		vector_push(&thread->events, event_copy(event));
		found++;
	}
}

static int compare_times(const void *a, const void *b)
{
	const struct event *first = *(struct event *const *)a, *second = *(struct event *const *)b;

	if (first->time_ns != second->time_ns)
		return COMPARE(first->time_ns, second->time_ns);
	return event_precedes(first, second) ? -1 : 1;
}

static void add_row(struct thread_dialog *thread, size_t index)
{
	const struct event *event = thread->events.items[index];
	struct table_row *row = table_add_row(&thread->table, index == thread->scroller.selected);
	uint64_t time_ns = event->time_ns, centre_ns = thread->centre->time_ns;
	struct buffer summary = { 0 };

	if (event == thread->centre) {
		row->mark = glyph(GLYPH_FOLDED);
		text_add(&row->cells[0], STYLE_STRONG, "0");
	} else {
		text_add(&row->cells[0], STYLE_DIM, time_ns < centre_ns ? "-" : "+");
		text_add_duration(&row->cells[0], STYLE_DIM,
				  MAX(time_ns, centre_ns) - MIN(time_ns, centre_ns));
	}
	text_add_outside(&row->cells[1], STYLE_NAME, event->type->kind);
	/* The summary ends with the errno too, but is often cut before it. */
	text_add_value(&row->cells[2], STYLE_ERROR, event_role(event, ROLE_ERRNO));
	event_format_summary(&summary, event);
	text_take(&row->cells[3], event->flags & EVENT_FATAL ? STYLE_ERROR : STYLE_PLAIN, &summary);
}

static void draw(struct dialog *dialog, struct rect area)
{
	static const struct column columns[] = { { "WHEN", 4, 10, true },
						 { "KIND", 4, 10 },
						 { "ERROR", 5, 15, .hides_if_empty = true },
						 { "EVENT", 10 } };
	struct thread_dialog *thread = thread_of(dialog);
	struct scroller *scroller = &thread->scroller;
	struct text title = { 0 };

	canvas_fill(area, STYLE_PLAIN);
	text_add(&title, STYLE_TITLE, "Thread ");
	text_add_outside(&title, STYLE_TITLE, thread->centre->task->comm);
	text_printf(&title, STYLE_TITLE, "/%d around this moment", thread->centre->task->tid);
	canvas_rule(rect_take_top(&area, 1), 0, &title);
	if (!scroller->height)
		scroller->top =
			scroller->selected - MIN(scroller->selected, (size_t)area.height / 2);

	size_t end = scroller_fit(scroller, thread->events.count, area.height - 1);

	table_begin(&thread->table);
	for (size_t i = 0; i < ARRAY_SIZE(columns); i++)
		table_add_column(&thread->table, &columns[i]);
	for (size_t i = scroller->top; i < end; i++)
		add_row(thread, i);
	table_draw(&thread->table, area);
}

static bool handle_key(struct dialog *dialog, int key)
{
	struct thread_dialog *thread = thread_of(dialog);
	const struct event *event = thread->events.items[thread->scroller.selected];
	enum action action = action_of_key(key);

	if (action == ACTION_THREAD)
		dialog_close(dialog);
	else
		return scroller_act(&thread->scroller, action, thread->events.count) ||
		       table_act(&thread->table, action) ||
		       thread->act(dialog->screen, event, action);
	return true;
}

static void add_hints(struct dialog *dialog, struct hints *hints)
{
	hints_add(hints, ACTION_OPEN, NULL);
	hints_add_key(hints, "Left/Right", "Scroll");
	hints_add(hints, ACTION_COPY, NULL);
	hints_add(hints, ACTION_BACK, NULL);
}

static void free_dialog(struct dialog *dialog)
{
	struct thread_dialog *thread = thread_of(dialog);

	event_copies_free(&thread->events);
	table_free(&thread->table);
	free(thread);
}

void thread_dialog_open(struct screen *screen, const struct event *event, event_action *act)
{
	static const struct dialog_class class = { draw, handle_key, add_hints, free_dialog };
	struct thread_dialog *thread = xnew(struct thread_dialog);

	thread->act = act;
	thread->centre = event_copy(event);
	vector_push(&thread->events, thread->centre);
	for (enum source_id id = 0; id < SOURCE_COUNT; id++) {
		if (!screen->panes[id])
			continue;
		collect(thread, &screen->panes[id]->history, -1);
		collect(thread, &screen->panes[id]->history, 1);
	}
	vector_sort(&thread->events, compare_times);
	while (thread->events.items[thread->scroller.selected] != thread->centre)
		thread->scroller.selected++;
	dialog_open(screen, &thread->dialog, &class);
}
