/* The changes, one row each, above the whole of the selected one. */
#include <ttop/event/source_class.h>

#include "diff_views.h"
#include "ui/dialogs/common.h"
#include "ui/dialogs/inspector.h"

#define KIND_WIDTH 8
#define RUN_ROWS SIDE_COUNT

struct changes_view {
	struct view view;
	struct scroller scroller;
	int width;
};

static struct changes_view *changes_view_of(struct view *view)
{
	return container_of(view, struct changes_view, view);
}

static const struct change *selected_change(struct view *view)
{
	const struct change_list *list = diff_changes(diff_of(view));
	size_t index = changes_view_of(view)->scroller.selected;

	return index < list->count ? &list->items[index] : NULL;
}

static void describe_change(const struct change *change, struct document *document)
{
	struct name_list details = { 0 };

	document_printf(document, STYLE_STRONG, "%s", change->text);
	change_list_details(change, &details);
	for (size_t i = 0; i < details.count; i++)
		document_printf(document, i < change->evidence.count ? STYLE_PLAIN : STYLE_CODE,
				"%s", details.items[i]);
	name_list_free(&details);
}

static void draw_runs(struct view *view, struct rect area)
{
	for (enum side side = 0; side < SIDE_COUNT; side++) {
		struct buffer words = { 0 };
		struct text line = { 0 };

		buffer_add_char(&words, ' ');
		diff_describe_run(&words, diff_of(view), side);
		text_take(&line, STYLE_DIM, &words);
		canvas_put(area, (int)side, &line, STYLE_PLAIN);
	}
}

static void draw_remarks(struct view *view, struct rect *area)
{
	struct document document = { 0 };
	struct name_list lines = { 0 };

	change_list_remarks(diff_changes(diff_of(view)), SIZE_MAX, &lines);
	vector_for_each(line, &lines)
		document_printf(&document, STYLE_DIM, "%s", *line);
	document_wrap(&document, area->width - 2);
	document_draw(
		&document,
		rect_inset(rect_take_bottom(area, MIN((int)document.count, area->height / 4)), 1));
	document_free(&document);
	name_list_free(&lines);
}

static void draw_rows(struct view *view, struct rect area)
{
	static const enum style styles[] = {
		[CHANGE_NEW] = STYLE_ERROR,	 [CHANGE_GONE] = STYLE_NAME,
		[CHANGE_MORE] = STYLE_WARNING,	 [CHANGE_FEWER] = STYLE_NAME,
		[CHANGE_SLOWER] = STYLE_WARNING,
	};
	const struct change_list *list = diff_changes(diff_of(view));
	struct scroller *scroller = &changes_view_of(view)->scroller;
	size_t end = scroller_fit(scroller, list->count, area.height);

	for (size_t i = scroller->top; i < end; i++) {
		const struct change *change = &list->items[i];
		struct text line = { 0 };

		text_printf(&line, styles[change->kind], " %s", change_kind_name(change->kind));
		text_pad(&line, KIND_WIDTH);
		text_add(&line, STYLE_PLAIN, change->text);
		text_highlight(&line, screen_search(view->pane->screen));
		canvas_put(area, (int)(i - scroller->top), &line,
			   i == scroller->selected ? STYLE_SELECTED : STYLE_PLAIN);
	}
}

static void draw(struct view *view, struct rect area)
{
	struct document document = { 0 };
	struct text title = { 0 };

	changes_view_of(view)->width = area.width;
	draw_runs(view, rect_take_top(&area, RUN_ROWS));
	draw_remarks(view, &area);
	if (selected_change(view)) {
		int rows = (int)diff_changes(diff_of(view))->count;

		draw_rows(view,
			  rect_take_top(&area, CLAMP(rows, 1, area.height - area.height / 2)));
		text_printf(&title, STYLE_DIM, "from the %s run",
			    selected_change(view)->side == SIDE_GOOD ? "good" : "bad");
		canvas_rule(rect_take_top(&area, 1), 0, &title);
		describe_change(selected_change(view), &document);
	} else {
		document_add(&document);
		document_printf(&document, STYLE_GOOD, "No differences.");
	}
	document_draw(&document, rect_inset(area, 1));
	document_free(&document);
}

/* The inspector and the thread's view know only the bad run. */
static const struct event *selected(struct view *view)
{
	const struct change *change = selected_change(view);

	return change && change->side == SIDE_BAD ? change->event : NULL;
}

static void open_good_event(struct view *view, const struct change *change)
{
	struct document document = { 0 };
	struct buffer summary = { 0 };

	describe_change(change, &document);
	document_add_heading(&document, "Event");
	event_format_summary(&summary, change->event);
	text_take(document_add(&document), STYLE_PLAIN, &summary);
	if (change->event->stack) {
		document_add_heading(&document, "Callchain");
		document_add_stack(&document, change->event->stack,
				   changes_view_of(view)->width - 4);
	}
	reader_open(view->pane->screen, "From the good run", &document);
}

static bool act(struct view *view, enum action action)
{
	if (action == ACTION_OPEN && selected_change(view) && !selected(view)) {
		open_good_event(view, selected_change(view));
		return true;
	}
	return action == ACTION_SUM || scroller_act(&changes_view_of(view)->scroller, action,
						    diff_changes(diff_of(view))->count);
}

static void describe(struct view *view, struct text *line)
{
	if (selected_change(view))
		text_printf(line, STYLE_DIM, " %zu/%zu",
			    changes_view_of(view)->scroller.selected + 1,
			    diff_changes(diff_of(view))->count);
}

static void add_hints(struct view *view, struct hints *hints)
{
	if (selected_change(view))
		hints_add(hints, ACTION_OPEN, NULL);
}

static void click(struct view *view, int x, int y)
{
	struct scroller *scroller = &changes_view_of(view)->scroller;

	if (y >= RUN_ROWS && (size_t)(y - RUN_ROWS) < scroller->height)
		scroller_click(scroller, y - RUN_ROWS, diff_changes(diff_of(view))->count);
}

struct change_search {
	const struct change_list *list;
	const char *text;
};

static bool change_matches(void *context, size_t index)
{
	const struct change_search *search = context;
	struct name_list details = { 0 };
	bool matches = strcasestr(search->list->items[index].text, search->text);

	change_list_details(&search->list->items[index], &details);
	vector_for_each(line, &details)
		matches |= strcasestr(*line, search->text) != NULL;
	name_list_free(&details);
	return matches;
}

static bool find(struct view *view, const char *text, int direction)
{
	struct change_search search = { diff_changes(diff_of(view)), text };

	return scroller_find(&changes_view_of(view)->scroller, search.list->count, direction,
			     change_matches, &search);
}

static void save(struct view *view, struct buffer *out)
{
	diff_format(out, diff_of(view), SIZE_MAX);
}

const struct view_class changes_view = {
	.name = "changes",
	.size = sizeof(struct changes_view),
	.always_draws = true,
	.saves_only_text = true,
	.draw = draw,
	.describe = describe,
	.add_hints = add_hints,
	.act = act,
	.click = click,
	.selected = selected,
	.find = find,
	.save = save,
};
