#include <ttop/base/fuzzy.h>

#include "common.h"

struct prompt {
	struct dialog dialog;
	struct prompt_options options;
	struct line_edit edit;
	struct text remark;
	struct text message; /* an error, or the possible completions */
	size_t column;
};

static struct prompt *prompt_of(struct dialog *dialog)
{
	return container_of(dialog, struct prompt, dialog);
}

static void draw_message(struct prompt *prompt, struct rect *area, int indent)
{
	struct document message = { 0 };
	struct text caret = { 0 };

	text_append(document_add(&message), &prompt->message);
	document_wrap(&message, area->width - 2);

	struct rect rows = rect_take_bottom(area, MIN((int)message.count, 3));

	canvas_fill(rows, STYLE_PLAIN);
	document_draw(&message, rect_inset(rows, 1));
	document_free(&message);
	if (prompt->column == NO_COLUMN)
		return;
	text_pad(&caret,
		 indent + line_edit_column(&prompt->edit, prompt->column, area->width - indent));
	text_add(&caret, STYLE_ERROR, "^");
	canvas_put(rect_take_bottom(area, 1), 0, &caret, STYLE_PLAIN);
}

static void draw(struct dialog *dialog, struct rect area)
{
	struct prompt *prompt = prompt_of(dialog);
	struct text label = { 0 }, remark = { 0 };

	text_printf(&label, STYLE_TITLE, " %s: ", prompt->options.label);

	int indent = label.width;

	if (prompt->message.width)
		draw_message(prompt, &area, indent);
	else if (prompt->remark.width + indent + (int)prompt->edit.line.length + 4 < area.width)
		text_append(&remark, &prompt->remark);

	struct rect row = rect_take_bottom(&area, 1);
	struct rect input = { row.x + indent, row.y, row.width - indent - remark.width,
			      row.height };

	canvas_put_ends(row, 0, &label, &remark, STYLE_PLAIN);
	line_edit_draw(&prompt->edit, input, true);
}

static void report_change(struct prompt *prompt)
{
	text_clear(&prompt->remark);
	if (prompt->options.changed)
		prompt->options.changed(prompt->options.context, line_edit_text(&prompt->edit),
					&prompt->remark);
}

/* Completes the common prefix of the candidates, and lists them if there are several. */
static void complete(struct prompt *prompt)
{
	struct line_edit *edit = &prompt->edit;
	char *before = xstrndup(line_edit_text(edit), edit->cursor), *common = NULL;
	struct name_list words = { 0 };
	size_t start = prompt->options.complete(prompt->options.context, before, &words), count = 0;

	vector_for_each(word, &words) {
		size_t same = 0;

		if (strncasecmp(*word, before + start, edit->cursor - start))
			continue;
		common = common ? common : xstrdup(*word);
		while (common[same] && common[same] == (*word)[same])
			same++;
		common[same] = '\0';
		text_printf(&prompt->message, STYLE_DIM, "%s  ", *word);
		count++;
	}
	if (common && strlen(common) >= edit->cursor - start)
		line_edit_replace(edit, start, common);
	if (count == 1)
		text_clear(&prompt->message);
	name_list_free(&words);
	free(before);
	free(common);
}

static void accept_line(struct prompt *prompt)
{
	struct error err;

	if (prompt->options.accept(prompt->options.context, line_edit_text(&prompt->edit),
				   &prompt->column, &err)) {
		text_add(&prompt->message, STYLE_ERROR, err.text);
		return;
	}
	line_edit_remember(&prompt->edit);
	dialog_close(&prompt->dialog);
}

static bool handle_key(struct dialog *dialog, int key)
{
	struct prompt *prompt = prompt_of(dialog);
	char *before = xstrdup(line_edit_text(&prompt->edit));
	bool used = true;

	text_clear(&prompt->message);
	prompt->column = NO_COLUMN;
	if (key == PRESS_ENTER) {
		accept_line(prompt);
	} else if (key == PRESS_ESCAPE || key == CONTROL('G')) {
		if (prompt->options.cancel)
			prompt->options.cancel(prompt->options.context);
		dialog_close(dialog);
	} else if (key == PRESS_TAB && prompt->options.complete) {
		complete(prompt);
	} else {
		used = line_edit_key(&prompt->edit, key);
	}
	if (strcmp(before, line_edit_text(&prompt->edit)))
		report_change(prompt);
	free(before);
	return used;
}

static void add_hints(struct dialog *dialog, struct hints *hints)
{
	hints_add(hints, ACTION_OPEN, "Done");
	if (prompt_of(dialog)->options.complete)
		hints_add_key(hints, "Tab", "Complete");
	hints_add_key(hints, "Up", "History");
	hints_add_key(hints, "Ctrl-U", "Clear");
	hints_add(hints, ACTION_BACK, "Cancel");
}

static void free_prompt(struct dialog *dialog)
{
	struct prompt *prompt = prompt_of(dialog);

	if (prompt->options.free_context)
		prompt->options.free_context(prompt->options.context);
	line_edit_free(&prompt->edit);
	text_free(&prompt->remark);
	text_free(&prompt->message);
	free(prompt);
}

void prompt_open(struct screen *screen, const struct prompt_options *options)
{
	static const struct dialog_class class = { draw, handle_key, add_hints, free_prompt, true };
	struct prompt *prompt = xnew(struct prompt);

	prompt->options = *options;
	prompt->column = NO_COLUMN;
	prompt->edit.history = screen_history(screen, options->label);
	line_edit_set(&prompt->edit, options->initial ? options->initial : "");
	dialog_open(screen, &prompt->dialog, &class);
}
