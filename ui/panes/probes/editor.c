#include "editor.h"

static struct editor *editor_of(struct dialog *dialog)
{
	return container_of(dialog, struct editor, dialog);
}

static struct line_edit *focused(struct editor *editor)
{
	return &editor->form.inputs[editor->focus];
}

static enum input_manner manner_of(const struct editor *editor)
{
	return input_infos[editor->focus].manner;
}

static bool is_choosing(struct editor *editor)
{
	return editor->moved || offers_typed_length(editor);
}

/* With @tentative, the highlighted choice replaces the letters that were typed. */
static bool compose(struct editor *editor, struct buffer *out, bool tentative)
{
	const char *texts[INPUT_COUNT];
	char *choice = NULL;
	bool finished;

	for (enum input input = 0; input < INPUT_COUNT; input++)
		texts[input] = line_edit_text(&editor->form.inputs[input]);
	if (tentative && manner_of(editor) == TAKES_ONE && is_choosing(editor))
		choice = offers_highlighted(editor);
	else if (tentative && offers_await_member(editor))
		choice = xstrndup(texts[editor->focus],
				  focused(editor)->cursor - offers_typed_length(editor));
	if (choice)
		texts[editor->focus] = choice;
	finished = form_compose(out, editor->form.kind, texts, true);
	free(choice);
	return finished;
}

static void drop(struct probe_request **request)
{
	shared_put(*request);
	*request = NULL;
}

/* Only one preview is pending at a time, so fast typing never queues slow work. */
static bool update_preview(struct editor *editor)
{
	bool changed = probe_request_is_done(editor->preview);
	struct buffer text = { 0 };

	if (changed) {
		drop(&editor->last_preview);
		editor->last_preview = editor->preview;
		editor->preview = NULL;
	}
	if (!compose(editor, &text, true)) {
		drop(&editor->preview);
		drop(&editor->last_preview);
	} else if (!editor->preview && !offers_are_loading(editor) &&
		   (!editor->last_preview ||
		    strcmp(editor->last_preview->text, buffer_text(&text)) != 0)) {
		editor->preview = probes_request(editor->pane->pane.source, PROBE_PREVIEW,
						 editor->replaced, buffer_text(&text));
	}
	buffer_free(&text);
	return changed;
}

static bool is_submitting(const struct editor *editor)
{
	return editor->submitted &&
	       !(probe_request_is_done(editor->submitted) && editor->submitted->failed);
}

static void close_editor(struct editor *editor)
{
	if (is_submitting(editor)) {
		vector_push(&editor->pane->pending, editor->submitted);
		editor->submitted = NULL;
	}
	if (editor->pane->editor == editor)
		editor->pane->editor = NULL;
}

static void focus_first_empty(struct editor *editor)
{
	const enum input *inputs = form_inputs(editor->form.kind);
	size_t i = 1;

	while (input_infos[inputs[i]].manner == TAKES_ONE &&
	       editor->form.inputs[inputs[i]].line.length)
		i++;
	editor->focus = inputs[i];
}

static void move_focus(struct editor *editor, int step)
{
	const enum input *inputs = form_inputs(editor->form.kind);
	size_t count = 1, at = 0;

	for (; inputs[count] != INPUT_COUNT; count++)
		if (inputs[count] == editor->focus)
			at = count;
	editor->focus = inputs[(at + count + (size_t)step) % count];
}

static void change_kind(struct editor *editor, int step)
{
	editor->form.kind = (enum form_kind)(((int)editor->form.kind + FORM_KIND_COUNT + step) %
					     FORM_KIND_COUNT);
	if (editor->focus != INPUT_KIND)
		focus_first_empty(editor);
}

static void submit(struct editor *editor)
{
	struct buffer text = { 0 };

	if (compose(editor, &text, false))
		editor->submitted = probes_request(editor->pane->pane.source, PROBE_ADD,
						   editor->replaced, buffer_text(&text));
	else
		focus_first_empty(editor);
	buffer_free(&text);
}

static void time_function(struct editor *editor)
{
	struct line_edit *function = &editor->form.inputs[INPUT_FUNCTION];
	const char *text;
	char *timed;

	if (editor->focus == INPUT_FUNCTION && is_choosing(editor))
		offers_pick(editor);
	text = line_edit_text(function);
	if (*text && !strchr(text, '%')) {
		timed = xasprintf("%.*s%%time",
				  (int)(strlen(text) - (text[strlen(text) - 1] == ' ')), text);
		line_edit_set(function, timed);
		free(timed);
	}
	submit(editor);
}

static void press_enter(struct editor *editor)
{
	if (editor->focus == INPUT_KIND) {
		focus_first_empty(editor);
	} else if (manner_of(editor) == TAKES_ONE) {
		offers_pick(editor);
		if (editor->form.kind == FORM_TRACEPOINT)
			submit(editor);
		else
			move_focus(editor, 1);
	} else {
		if (editor->moved || offers_await_member(editor))
			offers_pick(editor);
		submit(editor);
	}
}

static void press_tab(struct editor *editor)
{
	bool picked = is_choosing(editor) && offers_pick(editor);

	if (!picked || manner_of(editor) != TAKES_MANY)
		move_focus(editor, 1);
}

static bool press_sideways(struct editor *editor, int step)
{
	struct line_edit *edit = focused(editor);
	bool is_first = manner_of(editor) != TAKES_MANY && editor->focus < INPUT_FILTER;

	if (editor->focus == INPUT_KIND || (is_first && !edit->line.length)) {
		change_kind(editor, step);
		return true;
	}
	return step > 0 && manner_of(editor) == TAKES_MANY && edit->cursor == edit->line.length &&
	       offers_descend(editor);
}

static bool press_vertical(struct editor *editor, int key)
{
	if (editor->chooser.matches.count && chooser_key(&editor->chooser, key)) {
		editor->moved = true;
		return true;
	}
	if (key == PRESS_UP || key == PRESS_DOWN)
		move_focus(editor, key == PRESS_UP ? -1 : 1);
	return key == PRESS_UP || key == PRESS_DOWN;
}

static bool press(struct editor *editor, int key)
{
	if (key == PRESS_ENTER) {
		press_enter(editor);
	} else if (key == PRESS_TAB) {
		press_tab(editor);
	} else if (key == PRESS_SHIFT_TAB) {
		move_focus(editor, -1);
	} else if (key == CONTROL('R')) {
		recipes_open(editor);
	} else if (key == CONTROL('T') && editor->form.kind <= FORM_URETPROBE) {
		time_function(editor);
	} else if (key == ' ' && manner_of(editor) == TAKES_MANY &&
		   (editor->moved || !offers_typed_length(editor) || offers_await_member(editor))) {
		offers_pick(editor);
	} else if (((key == PRESS_LEFT || key == PRESS_RIGHT) &&
		    press_sideways(editor, key == PRESS_LEFT ? -1 : 1)) ||
		   press_vertical(editor, key)) {
		return true;
	} else {
		editor->moved = false;
		return editor->focus != INPUT_KIND && line_edit_key(focused(editor), key);
	}
	return true;
}

/* Whether what the key does depends on a list that has not come yet. */
static bool must_wait(struct editor *editor, int key)
{
	bool takes_many = manner_of(editor) == TAKES_MANY;

	if (!offers_are_loading(editor))
		return false;
	switch (key) {
	case PRESS_ENTER:
	case CONTROL('T'):
		return !takes_many || offers_await_member(editor);
	case PRESS_TAB:
		return offers_typed_length(editor);
	case ' ':
		return takes_many && (!offers_typed_length(editor) || offers_await_member(editor));
	case PRESS_RIGHT:
		return takes_many;
	default:
		return chooser_uses_key(key);
	}
}

static bool take_key(struct editor *editor, int key)
{
	bool used;

	if (is_submitting(editor))
		return true;
	/* The kernel's error stays visible while the cursor moves to the mistake. */
	if (key < PRESS_UP || key == PRESS_DELETE)
		drop(&editor->submitted);
	used = press(editor, key);
	offers_update(editor);
	update_preview(editor);
	return used;
}

static bool take_held_keys(struct editor *editor)
{
	size_t taken = 0;

	while (taken < editor->held_keys.count &&
	       !must_wait(editor, editor->held_keys.items[taken]))
		take_key(editor, editor->held_keys.items[taken++]);
	if (taken)
		vector_remove(&editor->held_keys, 0, taken);
	return taken;
}

void editor_tick(struct editor *editor)
{
	bool changed = offers_update(editor);

	changed |= take_held_keys(editor);
	if (update_preview(editor) || changed || editor->submitted)
		screen_invalidate(editor->dialog.screen);
	if (probe_request_is_done(editor->submitted) && !editor->submitted->failed) {
		close_editor(editor);
		dialog_close(&editor->dialog);
	}
}

static bool handle_key(struct dialog *dialog, int key)
{
	struct editor *editor = editor_of(dialog);

	if (key == PRESS_ESCAPE || key == CONTROL('C') || key == CONTROL('L'))
		return false;
	if (!editor->held_keys.count && !must_wait(editor, key))
		return take_key(editor, key);
	vector_push(&editor->held_keys, key);
	return true;
}

static void add_hints(struct dialog *dialog, struct hints *hints)
{
	struct editor *editor = editor_of(dialog);
	enum input_manner manner = manner_of(editor);

	hints_add_key(hints, "Enter",
		      editor->focus == INPUT_KIND || (manner == TAKES_ONE &&
						      editor->form.kind != FORM_TRACEPOINT) ?
			      "Next" :
			      "Arm");
	if (manner == TAKES_MANY)
		hints_add_key(hints, "Space", "Pick");
	if (editor->focus == INPUT_ARGUMENTS)
		hints_add_key(hints, "Right", "Members");
	else if (manner != TAKES_MANY && editor->focus < INPUT_FILTER &&
		 !focused(editor)->line.length)
		hints_add_key(hints, "Left/Right", "Kind");
	if (editor->form.kind <= FORM_URETPROBE)
		hints_add_key(hints, "Ctrl-T", "Time it");
	hints_add_key(hints, "Ctrl-R", "Recipes");
	hints_add_key(hints, "Tab", "Field");
	hints_add_key(hints, "Esc", "Cancel");
}

static void free_editor(struct dialog *dialog)
{
	struct editor *editor = editor_of(dialog);

	close_editor(editor);
	offers_free(editor);
	vector_free(&editor->held_keys);
	drop(&editor->preview);
	drop(&editor->last_preview);
	drop(&editor->submitted);
	form_free(&editor->form);
	free(editor->replaced);
	free(editor);
}

void editor_open(struct probes_pane *self, const char *definition, const char *replaced)
{
	static const struct dialog_class class = { editor_draw, handle_key, add_hints, free_editor,
						   .takes_text = true };
	const char *binary = probes_config(self->pane.source)->binary;
	struct editor *editor = xnew(struct editor);

	editor->pane = self;
	editor->replaced = replaced ? xstrdup(replaced) : NULL;
	if (definition) {
		form_fill(&editor->form, definition);
	} else {
		editor->form.kind =
			binary || editor_lacks(editor, FORM_KPROBE) ? FORM_UPROBE : FORM_KPROBE;
		line_edit_set(&editor->form.inputs[INPUT_BINARY], binary ?: "");
	}
	focus_first_empty(editor);
	self->editor = editor;
	dialog_open(self->pane.screen, &editor->dialog, &class);
	editor_tick(editor);
}
