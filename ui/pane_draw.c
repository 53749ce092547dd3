/* Draws a pane: its top part, the view or the reason why it is empty, and the preview. */
#include "dialogs/inspector.h"
#include "pane_private.h"

#define LEAST_ROWS_FOR_PREVIEW 16
#define MESSAGE_WIDTH 68

static void describe_narrowed(struct pane *pane, struct document *document)
{
	if (pane_view(pane)->title)
		document_printf(document, STYLE_PLAIN,
				"None of these events is left in the history. Esc goes back.");
	else if (pane->filter)
		document_printf(document, STYLE_PLAIN,
				"Nothing matches the filter. \\ changes it, and Esc clears it.");
	else
		document_printf(document, STYLE_PLAIN,
				"No search for a file has come to nothing. m shows all again.");
}

static void describe_missed(struct pane *pane, struct document *document)
{
	bool off = pane->status.state == SOURCE_OFF;

	document_printf(document, STYLE_PLAIN, "This pane's source %s.",
			off ? "is off, and has not traced the target" :
			      "was started after the target had ended");
	if (off && pane->class->describe_empty)
		pane->class->describe_empty(pane, document);
	document_printf(document, STYLE_DIM,
			"Capture has ended. R runs a command again, and p chooses another target.");
}

static void describe_idle(struct pane *pane, struct document *document)
{
	struct engine_status status = engine_status(pane->engine);
	enum source_state state = pane->status.state;

	if (status.recorded) {
		document_printf(document, STYLE_PLAIN, "The recording has nothing for this pane.");
		return;
	}
	if (state == SOURCE_FAILED) {
		document_printf(document, STYLE_ERROR, "%s", pane->status.failure.text);
		document_add(document);
		document_printf(document, STYLE_DIM, "x tries again. The other panes still work.");
		return;
	}
	if (state == SOURCE_STARTING) {
		document_printf(document, STYLE_PLAIN, "Starting...");
		return;
	}
	if (status.ended && !pane->status.traces_target) {
		describe_missed(pane, document);
		return;
	}
	if (state == SOURCE_OFF && !status.ended)
		document_printf(document, STYLE_PLAIN, "This pane's source is off.%s",
				pane->class->describe_empty ? "" : " x starts it.");
	if (pane->class->describe_empty)
		pane->class->describe_empty(pane, document);
	else if (state != SOURCE_OFF && !status.ended)
		document_printf(document, STYLE_PLAIN, "Waiting for events.");
	if (status.ended)
		document_printf(document, STYLE_DIM,
				"Capture has ended. p chooses another target.");
}

static void draw_empty(struct pane *pane, struct rect area)
{
	struct document document = { 0 };
	struct view *view = pane_view(pane);
	int width = 0;

	if (view->awaits_names)
		document_printf(&document, STYLE_PLAIN, "Reading debug information...");
	else if (pane_progress(pane) < 100 && !pane->missing_only)
		document_printf(&document, STYLE_PLAIN, "Going through the history...");
	else if (pane->history.end && (view->title || pane->filter || pane->missing_only))
		describe_narrowed(pane, &document);
	else
		describe_idle(pane, &document);
	document_wrap(&document, MIN(MESSAGE_WIDTH, area.width - 2));
	vector_for_each(line, &document)
		width = MAX(width, line->text.width);
	document_draw(&document, rect_centre(area, width, (int)document.count));
	document_free(&document);
}

struct rect pane_draw(struct pane *pane, struct rect area, bool with_preview)
{
	if (pane->class->draw_top)
		pane->class->draw_top(pane, &area);

	struct view *view = pane_view(pane);
	struct rect preview = { 0 };

	if (!view->class->always_draws && !view->accepted) {
		draw_empty(pane, area);
		return (struct rect){ 0 };
	}
	if (with_preview && view->class->selected && area.height >= LEAST_ROWS_FOR_PREVIEW)
		preview = rect_take_bottom(&area, MIN(area.height * 2 / 5, 14));
	view->class->draw(view, area);
	if (preview.height)
		preview_draw(pane->screen, pane_selected_event(pane), preview,
			     !view->class->follows || !view->class->follows(view));
	return area;
}
