#include "list_view.h"

#include "ranking.h"

#define INDENT 4

struct list_view {
	struct view view;
	struct scroller scroller;      /* among the findings */
	VECTOR(size_t) finding_of_row; /* as last drawn, for the mouse */
};

static struct list_view *list_view_of(struct view *view)
{
	return container_of(view, struct list_view, view);
}

static const struct finding_list *findings_of(struct view *view)
{
	return &ranking_of(view->pane)->list;
}

static void clear(struct view *view)
{
	ranking_restart(ranking_of(view->pane));
	vector_free(&list_view_of(view)->finding_of_row);
}

static struct text *add_line(struct document *document)
{
	struct text *text = document_add(document);

	document->items[document->count - 1].indent = INDENT;
	return text;
}

static void describe_finding(struct view *view, size_t index, int width, struct document *document)
{
	const struct finding *finding = &findings_of(view)->items[index];
	bool is_selected = index == list_view_of(view)->scroller.selected;
	struct text *text = add_line(document);
	struct name_list details = { 0 };

	text_printf(text, is_selected ? STYLE_SELECTED : STYLE_TITLE, "%s%zu.",
		    is_selected && !canvas_has_colour() ? ">" : " ", index + 1);
	text_printf(text, finding->kind == FINDING_NOTE ? STYLE_PLAIN : STYLE_STRONG, " %s",
		    finding->text);
	finding_list_details(finding, &details);
	for (size_t i = 0; i < details.count; i++) {
		bool is_next = finding->next && i == details.count - 1;

		text = add_line(document);
		text_pad(text, INDENT);
		text_add(text,
			 is_next		     ? STYLE_GOOD :
			 i < finding->evidence.count ? STYLE_PLAIN :
						       STYLE_CODE,
			 details.items[i]);
	}
	name_list_free(&details);
	document_wrap(document, width);
	vector_for_each(line, document)
		text_highlight(&line->text, screen_search(view->pane->screen));
}

static int height_of(struct view *view, size_t index, int width)
{
	struct document document = { 0 };

	describe_finding(view, index, width, &document);

	int height = (int)document.count + 1;

	document_free(&document);
	return height;
}

/* Scrolls by whole findings, until the selected one fits or is at the top. */
static void bring_into_view(struct view *view, struct rect area)
{
	struct scroller *scroller = &list_view_of(view)->scroller;
	size_t first = scroller->selected = MIN(scroller->selected, findings_of(view)->count - 1);
	int height = height_of(view, first, area.width) - 1;

	while (first > scroller->top &&
	       (height += height_of(view, first - 1, area.width)) <= area.height)
		first--;
	scroller->top = first;
}

static void draw_findings(struct view *view, struct rect area)
{
	struct list_view *list = list_view_of(view);
	size_t index;

	bring_into_view(view, area);
	for (index = list->scroller.top; index < findings_of(view)->count && area.height > 0;
	     index++) {
		struct document document = { 0 };

		describe_finding(view, index, area.width, &document);

		struct rect rows = rect_take_top(&area, MIN((int)document.count + 1, area.height));

		document_draw(&document, rows);
		document_free(&document);
		for (int y = 0; y < rows.height; y++)
			vector_push(&list->finding_of_row, index);
	}
	list->scroller.height = MAX(index - list->scroller.top, 1);
}

static void describe_verdict(struct pane *pane, struct document *document)
{
	const struct ranking *ranking = ranking_of(pane);
	const char *verdict = finding_list_verdict(&ranking->list);
	struct engine_status status = engine_status(pane->engine);
	bool has_watched = status.recorded ? pane->history.end || ranking->list.count :
					     pane->status.traces_target;

	if (!verdict)
		return;
	if (pane->status.state == SOURCE_FAILED)
		document_printf(document, STYLE_ERROR, "%s", pane->status.failure.text);
	else if (!has_watched)
		document_printf(document, STYLE_PLAIN,
				"Syscalls are not traced, so what is wrong is unknown.%s",
				status.recorded || status.ended ? "" : " x starts that.");
	else if (ranking->is_stale && status.ended && !ranking->list.count && !pane->paused)
		document_printf(document, STYLE_PLAIN, "Going through the events...");
	else
		document_printf(document, STYLE_GOOD, "%s%s",
				status.ended || status.recorded ? "" : "So far: ", verdict);
}

static bool misses_waits(struct pane *pane)
{
	return pane->status.state == SOURCE_RUNNING && !engine_status(pane->engine).ended &&
	       engine_source_status(pane->engine, SOURCE_TIME).state == SOURCE_OFF;
}

static void draw(struct view *view, struct rect area)
{
	struct list_view *list = list_view_of(view);
	struct document verdict = { 0 }, remarks = { 0 };
	struct name_list lines = { 0 };

	list->finding_of_row.count = 0;
	describe_verdict(view->pane, &verdict);
	finding_list_remarks(findings_of(view), &lines);
	if (misses_waits(view->pane))
		name_list_add(&lines,
			      "Waits are not traced, so a hang stays unseen. x starts that.");
	vector_for_each(line, &lines)
		document_printf(&remarks, STYLE_DIM, "%s", *line);
	document_wrap(&verdict, area.width - 2);
	document_wrap(&remarks, area.width - 2);

	struct rect top = rect_take_top(&area, MIN((int)verdict.count + 1, area.height));
	struct rect bottom = rect_take_bottom(&area, MIN((int)remarks.count, area.height / 3));

	for (int y = 0; y < top.height; y++)
		vector_push(&list->finding_of_row, SIZE_MAX);
	if (!findings_of(view)->count)
		rect_take_top(&top, 1);
	document_draw(&verdict, rect_inset(top, 1));
	document_draw(&remarks, rect_inset(bottom, 1));
	if (findings_of(view)->count)
		draw_findings(view, area);
	document_free(&verdict);
	document_free(&remarks);
	name_list_free(&lines);
}

static const struct event *selected(struct view *view)
{
	const struct finding_list *findings = findings_of(view);
	size_t index = list_view_of(view)->scroller.selected;

	return index < findings->count ? findings->items[index].event : NULL;
}

static void describe(struct view *view, struct text *line)
{
	if (selected(view))
		text_printf(line, STYLE_DIM, " %zu/%zu", list_view_of(view)->scroller.selected + 1,
			    findings_of(view)->count);
}

static void add_hints(struct view *view, struct hints *hints)
{
	if (selected(view))
		hints_add(hints, ACTION_OPEN, NULL);
}

static bool act(struct view *view, enum action action)
{
	return scroller_act(&list_view_of(view)->scroller, action, findings_of(view)->count);
}

static void click(struct view *view, int x, int y)
{
	struct list_view *list = list_view_of(view);

	if ((size_t)y < list->finding_of_row.count && list->finding_of_row.items[y] != SIZE_MAX)
		list->scroller.selected = list->finding_of_row.items[y];
}

struct finding_search {
	const struct finding_list *findings;
	const char *text;
};

static bool finding_matches(void *context, size_t index)
{
	const struct finding_search *search = context;
	const struct finding *finding = &search->findings->items[index];
	struct name_list details = { 0 };
	bool matches = strcasestr(finding->text, search->text);

	finding_list_details(finding, &details);
	vector_for_each(line, &details)
		matches |= strcasestr(*line, search->text) != NULL;
	name_list_free(&details);
	return matches;
}

static bool find(struct view *view, const char *text, int direction)
{
	return scroller_find(&list_view_of(view)->scroller, findings_of(view)->count, direction,
			     finding_matches, &(struct finding_search){ findings_of(view), text });
}

static void save(struct view *view, struct buffer *out)
{
	finding_list_format(out, findings_of(view));
}

const struct view_class findings_view = {
	.name = "findings",
	.size = sizeof(struct list_view),
	.always_draws = true,
	.saves_only_text = true,
	.clear = clear,
	.draw = draw,
	.describe = describe,
	.add_hints = add_hints,
	.act = act,
	.click = click,
	.selected = selected,
	.find = find,
	.save = save,
};
