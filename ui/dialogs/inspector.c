#include "inspector.h"

#include "ui/saving/saving.h"
#include "ui/screen/screen_private.h"
#include "ui/widgets/folding.h"

#define LEAST_ROWS_FOR_SOURCE 16

struct inspector {
	struct dialog dialog;
	struct event *event;
	struct scroller scroller;
	size_t rows;
	bool has_moved;		/* until then the selection is on the call site */
	struct stack_line line; /* the selected frame, if it is one */
};

static struct inspector *inspector_of(struct dialog *dialog)
{
	return container_of(dialog, struct inspector, dialog);
}

static struct pane *pane_that_adds_probes(struct screen *screen)
{
	for (enum source_id id = 0; id < SOURCE_COUNT && !screen->status.recorded; id++)
		if (screen->panes[id] && screen->panes[id]->class->add_at_frame)
			return screen->panes[id];
	return NULL;
}

bool event_can_ask_why(const struct screen *screen, const struct event *event)
{
	return event->flags & EVENT_FAILED && !screen->status.recorded &&
	       event_role(event, ROLE_ERRNO).kind != VALUE_NONE;
}

static bool act_in_thread_dialog(struct screen *screen, const struct event *event,
				 enum action action)
{
	if (action != ACTION_OPEN)
		return event_act(screen, event, NULL, action);
	inspector_open(screen, event);
	return true;
}

bool event_act(struct screen *screen, const struct event *event, const struct stack_line *line,
	       enum action action)
{
	struct pane *pane = screen_pane(screen, event->type->source->id),
		    *taker = pane_that_adds_probes(screen);

	if (pane && pane->class->act_on_event && pane->class->act_on_event(pane, event, action))
		return true;
	if (action == ACTION_THREAD && event->task)
		thread_dialog_open(screen, event, act_in_thread_dialog);
	else if (action == ACTION_RUNTIME)
		runtime_toggle_folding();
	else if (action == ACTION_SNAPSHOT)
		save_snapshot(screen, event);
	else if (action == ACTION_SAVE_AS)
		save_dialog_open(screen, event);
	else if (action == ACTION_COPY)
		save_to_clipboard(screen, event);
	else if (action == ACTION_DEBUG_FILE)
		frame_fetch_debug_file(screen, line);
	else if (action == ACTION_ADD && taker && line && line->frame)
		taker->class->add_at_frame(taker, event, line);
	else
		return false;
	return true;
}

static void select_call_site(struct inspector *inspector, const struct document *document)
{
	struct stack_line site;

	if (!event_call_site(inspector->event, &site))
		return;
	for (size_t i = document->count; i-- > 0;)
		if (document->items[i].frame.frame == site.frame &&
		    document->items[i].frame.name == site.name)
			inspector->scroller.selected = i;
}

static void draw_frame(struct inspector *inspector, struct rect *area)
{
	int rows = CLAMP(area->height / 4, 5, 13) | 1;
	struct document details = { 0 };
	struct text title = { 0 };

	if (area->height >= LEAST_ROWS_FOR_SOURCE &&
	    inspector_add_frame(inspector->dialog.screen, inspector->event, &inspector->line, rows,
				&title, &details)) {
		if (!inspector->line.name->file)
			document_wrap(&details, area->width);

		struct rect box = rect_take_bottom(area, rows + 1);

		canvas_rule(rect_take_top(&box, 1), 0, &title);
		for (size_t i = 0; i < details.count; i++)
			canvas_draw(box, (int)i, &details.items[i].text, 0, STYLE_PLAIN);
	}
	document_free(&details);
}

static void draw(struct dialog *dialog, struct rect area)
{
	struct inspector *inspector = inspector_of(dialog);
	struct document document = { 0 };

	canvas_fill(area, STYLE_PLAIN);
	area = rect_inset(area, 1);
	document_add_heading(&document, "Event");
	inspector_add_all(dialog->screen, inspector->event, area.width, &document);
	document_wrap(&document, area.width);
	inspector->rows = document.count;
	if (!inspector->has_moved)
		select_call_site(inspector, &document);
	inspector->line =
		document.items[MIN(inspector->scroller.selected, document.count - 1)].frame;
	draw_frame(inspector, &area);
	/* If the summary and the call site do not both fit, the summary is shown. */
	if (!inspector->has_moved && inspector->scroller.selected >= (size_t)area.height)
		inspector->scroller.selected = 0;
	document_draw_scrolled(&document, area, &inspector->scroller,
			       inspector->has_moved || inspector->scroller.selected);
	document_free(&document);
}

static bool handle_key(struct dialog *dialog, int key)
{
	struct inspector *inspector = inspector_of(dialog);
	enum action action = action_of_key(key);

	if (action == ACTION_OPEN)
		dialog_close(dialog);
	else if (scroller_act(&inspector->scroller, action, inspector->rows))
		inspector->has_moved = true;
	else
		return event_act(dialog->screen, inspector->event, &inspector->line, action);
	return true;
}

static void add_hints(struct dialog *dialog, struct hints *hints)
{
	struct inspector *inspector = inspector_of(dialog);

	hints_add_key(hints, "Up/Down", "Frame");
	if (stack_find_language(inspector->event->stack))
		hints_add(hints, ACTION_RUNTIME, NULL);
	if (frame_lacks_debug_file(&inspector->line))
		hints_add(hints, ACTION_DEBUG_FILE, NULL);
	if (event_can_ask_why(dialog->screen, inspector->event))
		hints_add(hints, ACTION_WHY, NULL);
	hints_add(hints, ACTION_THREAD, NULL);
	if (inspector->line.frame && !inspector->line.frame->location->language &&
	    pane_that_adds_probes(dialog->screen))
		hints_add(hints, ACTION_ADD, "Probe here");
	hints_add(hints, ACTION_SNAPSHOT, NULL);
	hints_add(hints, ACTION_COPY, NULL);
	hints_add(hints, ACTION_BACK, NULL);
}

static void free_inspector(struct dialog *dialog)
{
	event_free(inspector_of(dialog)->event);
	free(inspector_of(dialog));
}

void inspector_open_shared(struct screen *screen, const struct event *event)
{
	static const struct dialog_class class = { draw, handle_key, add_hints, free_inspector,
						   .shares_pane_keys = true };
	struct inspector *inspector = xnew(struct inspector);

	inspector->event = event_copy(event);
	dialog_open(screen, &inspector->dialog, &class);
}

void inspector_open(struct screen *screen, const struct event *event)
{
	struct pane *pane = screen_pane(screen, event->type->source->id);

	if (pane && pane->class->inspect)
		pane->class->inspect(pane, event);
	else
		inspector_open_shared(screen, event);
}
