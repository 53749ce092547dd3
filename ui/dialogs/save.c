/* Save as: the file, what goes into it, and its format. */
#include "common.h"
#include "ui/saving/saving.h"
#include "ui/screen/screen_private.h"

#define WIDTH 72
#define WIDTH_WITH_PANE_FORMAT 80
#define LABEL_WIDTH 9

enum save_row {
	ROW_FILE,
	ROW_SCOPE,
	ROW_FORMAT,
	ROW_COUNT,
};

struct save_dialog {
	struct dialog dialog;
	struct event *event;
	struct line_edit name;
	enum save_row row;
	size_t scope, format, format_count;
	const char *formats[SAVE_PANE_FORMAT + 1], *suffixes[SAVE_PANE_FORMAT + 1];
};

static const char *const scopes[SAVE_SCOPE_COUNT] = { "event", "view", "all history" };

static struct save_dialog *save_of(struct dialog *dialog)
{
	return container_of(dialog, struct save_dialog, dialog);
}

static bool offers_scope(const struct save_dialog *save, size_t scope)
{
	if (scope == SAVE_VIEW)
		return save->format == SAVE_TEXT ||
		       !pane_view(save->dialog.screen->pane)->class->saves_only_text;
	return scope != SAVE_EVENT || save->event;
}

static void add_choice(struct text *line, const char *name, bool is_chosen, bool focused)
{
	if (is_chosen)
		text_printf(line, focused ? STYLE_SELECTED : STYLE_STRONG, "[%s]", name);
	else
		text_printf(line, STYLE_DIM, " %s ", name);
}

static void draw(struct dialog *dialog, struct rect area)
{
	static const char *const labels[ROW_COUNT] = { "File", "Scope", "Format" };
	struct save_dialog *save = save_of(dialog);
	int width = save->formats[SAVE_PANE_FORMAT] ? WIDTH_WITH_PANE_FORMAT : WIDTH;
	struct rect inside = canvas_box(rect_centre(area, width, ROW_COUNT + 2), "Save as");

	for (enum save_row row = 0; row < ROW_COUNT; row++) {
		struct text line = { 0 };
		bool focused = row == save->row;

		text_printf(&line, focused ? STYLE_TITLE : STYLE_PLAIN, "%s %s",
			    focused ? glyph(GLYPH_FOLDED) : " ", labels[row]);
		text_pad(&line, LABEL_WIDTH);
		for (size_t i = 0; row == ROW_SCOPE && i < SAVE_SCOPE_COUNT; i++)
			if (offers_scope(save, i))
				add_choice(&line, scopes[i], i == save->scope, focused);
		for (size_t i = 0; row == ROW_FORMAT && i < save->format_count; i++)
			add_choice(&line, save->formats[i], i == save->format, focused);
		canvas_put(inside, row, &line, STYLE_PLAIN);
	}
	inside.x += LABEL_WIDTH + 1;
	inside.width -= LABEL_WIDTH + 1;
	line_edit_draw(&save->name, inside, save->row == ROW_FILE);
}

/* The name's suffix follows the format, unless the user gave it another. */
static void change_format(struct save_dialog *save, int step)
{
	size_t length = save->name.line.length, suffix = strlen(save->suffixes[save->format]);
	bool has_suffix = length >= suffix && !strcmp(line_edit_text(&save->name) + length - suffix,
						      save->suffixes[save->format]);

	save->format = (save->format + save->format_count + step) % save->format_count;
	if (!offers_scope(save, save->scope))
		save->scope = SAVE_HISTORY;
	save->name.cursor = length;
	if (has_suffix)
		line_edit_replace(&save->name, length - suffix, save->suffixes[save->format]);
}

static void change_choice(struct save_dialog *save, int step)
{
	if (save->row == ROW_FORMAT)
		change_format(save, step);
	else
		do
			save->scope = (save->scope + SAVE_SCOPE_COUNT + step) % SAVE_SCOPE_COUNT;
		while (!offers_scope(save, save->scope));
}

static void start(struct save_dialog *save)
{
	if (!save->name.line.length)
		return;
	save_start(save->dialog.screen,
		   &(struct save_request){ (enum save_scope)save->scope,
					   (enum save_format)save->format, save->event,
					   line_edit_text(&save->name) });
	dialog_close(&save->dialog);
}

static bool handle_key(struct dialog *dialog, int key)
{
	struct save_dialog *save = save_of(dialog);

	if (key == PRESS_ENTER)
		start(save);
	else if (key == PRESS_TAB || key == PRESS_DOWN)
		save->row = (save->row + 1) % ROW_COUNT;
	else if (key == PRESS_SHIFT_TAB || key == PRESS_UP)
		save->row = (save->row + ROW_COUNT - 1) % ROW_COUNT;
	else if (save->row == ROW_FILE)
		return line_edit_key(&save->name, key);
	else if (key == PRESS_LEFT || key == PRESS_RIGHT || key == ' ')
		change_choice(save, key == PRESS_LEFT ? -1 : 1);
	else
		return false;
	return true;
}

static void add_hints(struct dialog *dialog, struct hints *hints)
{
	hints_add(hints, ACTION_OPEN, "Save");
	hints_add_key(hints, "Tab", "Next field");
	if (save_of(dialog)->row != ROW_FILE)
		hints_add_key(hints, "Left/Right", "Choose");
	hints_add(hints, ACTION_BACK, "Cancel");
}

static void free_dialog(struct dialog *dialog)
{
	struct save_dialog *save = save_of(dialog);

	event_free(save->event);
	line_edit_free(&save->name);
	free(save);
}

void save_dialog_open(struct screen *screen, const struct event *event)
{
	static const struct dialog_class class = { draw, handle_key, add_hints, free_dialog, true };
	const struct extra_format *extra = &screen->pane->class->extra_format;
	struct save_dialog *save = xnew(struct save_dialog);
	char *name = save_default_name(".txt");

	*save = (struct save_dialog){
		.event = event ? event_copy(event) : NULL,
		.scope = event && screen->dialogs.count ? SAVE_EVENT : SAVE_VIEW,
		.format_count = SAVE_PANE_FORMAT + (extra->name != NULL),
		.formats = { "text", "JSON lines", "folded", "pprof", "trace JSON", "recording",
			     extra->name },
		.suffixes = { ".txt", ".jsonl", ".folded", ".pb.gz", ".trace.json", ".ttop",
			      extra->suffix },
	};
	line_edit_set(&save->name, name);
	free(name);
	dialog_open(screen, &save->dialog, &class);
}
