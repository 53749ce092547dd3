#include "editor.h"

#define LABEL_WIDTH 11
#define KIND_LABEL_WIDTH 6 /* so that all kinds fit in 80 columns */
#define WIDEST 132
#define LINES_PREVIEWED 3
#define FEWEST_CHOICES 3

const char *editor_lacks(const struct editor *editor, enum form_kind kind)
{
	const struct probe_overview *overview = editor->pane->overview;
	const char *reason;

	if (!overview || kind == FORM_TEXT)
		return NULL;
	reason = overview->lacking[kind == FORM_TRACEPOINT ? PROBE_TRACEPOINT :
							     (enum probe_kind)kind]
			 .text;
	return *reason ? reason : NULL;
}

static void draw_kinds(struct editor *editor, struct rect area)
{
	struct text line = { 0 };
	int skip = 0;

	for (enum form_kind kind = 0; kind < FORM_KIND_COUNT; kind++) {
		bool chosen = kind == editor->form.kind;
		enum style style = editor_lacks(editor, kind) ? STYLE_DIM :
				   chosen		      ? STYLE_SELECTED :
								STYLE_PLAIN;

		text_printf(&line, style, chosen ? "[%s]" : "%s", form_kind_name(kind));
		if (chosen)
			skip = MAX(line.width - area.width, 0);
		text_add(&line, STYLE_PLAIN, " ");
	}
	canvas_draw(area, 0, &line, skip, STYLE_PLAIN);
	text_free(&line);
}

static void draw_inputs(struct editor *editor, struct rect *area)
{
	for (const enum input *input = form_inputs(editor->form.kind);
	     *input != INPUT_COUNT && area->height > 0; input++) {
		struct rect row = rect_take_top(area, 1);
		bool has_focus = *input == editor->focus;
		int indent = *input == INPUT_KIND ? KIND_LABEL_WIDTH : LABEL_WIDTH;
		struct text label = { 0 };

		text_add(&label, has_focus ? STYLE_TITLE : STYLE_DIM, input_infos[*input].label);
		canvas_put(row, 0, &label, STYLE_PLAIN);
		row.x += indent;
		row.width -= indent;
		if (row.width <= 0)
			continue;
		if (*input == INPUT_KIND)
			draw_kinds(editor, row);
		else
			line_edit_draw(&editor->form.inputs[*input], row, has_focus);
		if (*input == INPUT_KIND && has_focus)
			canvas_cursor(row.x - 1, row.y);
	}
}

/* The line is wrapped here, so that the caret stays under its column. */
static void describe_refusal(const struct probe_failure *failure, int width, struct document *out)
{
	int length = (int)strlen(failure->line), column = MIN(failure->refusal.column, length);
	int marked = column < 0 ? MAX(length - 1, 0) : MIN(column, MAX(length - 1, 0));

	for (int start = MAX(marked / width - 1, 0) * width; start <= marked; start += width) {
		struct text *row = document_add(out);
		char *before = xstrndup(failure->line + start, (size_t)MIN(width, marked - start));
		const char *message = failure->refusal.message;
		int indent;

		text_add(row, STYLE_PLAIN, before);
		free(before);
		if (start + width <= marked)
			continue;
		indent = row->width;
		text_printf(row, STYLE_PLAIN, "%.*s", start + width - marked,
			    failure->line + marked);
		row = document_add(out);
		if (column < 0) {
			text_add(row, STYLE_ERROR, message);
		} else if (indent + 2 + (int)strlen(message) <= width ||
			   indent < (int)strlen(message) + 1) {
			text_pad(row, indent);
			text_printf(row, STYLE_ERROR, "^ %s", message);
		} else {
			text_pad(row, indent - (int)strlen(message) - 1);
			text_printf(row, STYLE_ERROR, "%s ^", message);
		}
	}
}

static void describe_preview(const struct probe_request *preview, struct document *out)
{
	size_t count = preview->lines.count;

	if (preview->failed) {
		document_printf(out, STYLE_WARNING, "%s", preview->failure.error.text);
		return;
	}
	document_printf(out, STYLE_STRONG, "Affects %s", preview->affected);
	for (size_t i = 0; i < MIN(count, LINES_PREVIEWED); i++)
		document_printf(out, STYLE_CODE, "%s", preview->lines.items[i]);
	if (count > LINES_PREVIEWED)
		document_printf(out, STYLE_DIM, "and %zu more lines", count - LINES_PREVIEWED);
	vector_for_each(note, &preview->notes)
		document_printf(out, STYLE_WARNING, "%s", *note);
}

static void describe_outcome(struct editor *editor, int width, struct document *out)
{
	const struct probe_request *submitted = editor->submitted;
	const char *lack = editor_lacks(editor, editor->form.kind);

	if (lack)
		document_printf(out, STYLE_WARNING, "%s", lack);
	else if (submitted && (!probe_request_is_done(submitted) || !submitted->failed))
		document_printf(out, STYLE_DIM, "Arming...");
	else if (submitted && *submitted->failure.line)
		describe_refusal(&submitted->failure, width, out);
	else if (submitted)
		document_printf(out, STYLE_ERROR, "%s", submitted->failure.error.text);
	else if (editor->last_preview)
		describe_preview(editor->last_preview, out);
	else
		document_printf(out, STYLE_DIM, "%s", input_infos[editor->focus].help);
}

static void draw_offers(struct editor *editor, struct rect area)
{
	const struct probe_request *list = editor->lists[0].request;
	struct document remark = { 0 };

	if (editor->chooser.matches.count) {
		chooser_draw(&editor->chooser, area);
		return;
	}
	if (offers_are_loading(editor))
		document_printf(&remark, STYLE_DIM, "Loading...");
	else if (list && list->failed && !editor->last_preview)
		document_printf(&remark, STYLE_WARNING, "%s", list->failure.error.text);
	else if (editor->last_preview)
		document_printf(&remark, STYLE_DIM, "%s", input_infos[editor->focus].help);
	for (enum form_kind kind = 0; editor->focus == INPUT_KIND && kind < FORM_KIND_COUNT; kind++)
		if (editor_lacks(editor, kind))
			document_printf(&remark, STYLE_DIM, "%s: %s", form_kind_name(kind),
					editor_lacks(editor, kind));
	document_draw(&remark, area);
	document_free(&remark);
}

void editor_draw(struct dialog *dialog, struct rect area)
{
	struct editor *editor = container_of(dialog, struct editor, dialog);
	struct document outcome = { 0 };
	struct rect bottom;

	area = canvas_box(rect_centre(area, WIDEST, 30),
			  editor->replaced ? "Edit a probe" : "Add a probe");
	if (area.width <= 0)
		return;
	draw_inputs(editor, &area);
	describe_outcome(editor, area.width, &outcome);
	document_wrap(&outcome, area.width);
	bottom = rect_take_bottom(
		&area, CLAMP((int)outcome.count, 3, MAX(area.height - 2 - FEWEST_CHOICES, 3)));
	document_draw(&outcome, bottom);
	document_free(&outcome);
	if (area.height < 3)
		return;
	canvas_rule(rect_take_top(&area, 1), 0, &(struct text){ 0 });
	canvas_rule(rect_take_bottom(&area, 1), 0, &(struct text){ 0 });
	draw_offers(editor, area);
}
