/* The list of completions for the focused input, shown under the form. */
#include "editor.h"

#define JOIN_BY_THREAD "common_pid"

static struct line_edit *focused(struct editor *editor)
{
	return &editor->form.inputs[editor->focus];
}

static const char *text_of(struct editor *editor, enum input input)
{
	return line_edit_text(&editor->form.inputs[input]);
}

/* Where the part that is being completed begins: a word, past its "NAME=". */
static size_t word_start(struct editor *editor)
{
	struct line_edit *edit = focused(editor);
	const char *text = line_edit_text(edit);
	size_t start = edit->cursor;

	if (input_infos[editor->focus].manner != TAKES_MANY)
		return 0;
	while (start && !strchr(editor->focus == INPUT_FIELDS ? " " : " =", text[start - 1]))
		start--;
	return start;
}

size_t offers_typed_length(struct editor *editor)
{
	if (input_infos[editor->focus].manner != TAKES_MANY)
		return focused(editor)->line.length;
	return focused(editor)->cursor - word_start(editor);
}

bool offers_await_member(struct editor *editor)
{
	struct line_edit *edit = focused(editor);

	return editor->focus == INPUT_ARGUMENTS && offers_typed_length(editor) &&
	       strchr(">.", line_edit_text(edit)[edit->cursor - 1]);
}

static char *typed_word(struct editor *editor)
{
	return xstrndup(line_edit_text(focused(editor)) + word_start(editor),
			offers_typed_length(editor));
}

/* "a->b" of "a->b.c", or NULL. */
static char *parent_of(const char *word)
{
	size_t end = strlen(word);

	while (end && word[end - 1] != '.' && word[end - 1] != '>')
		end--;
	if (end < 2)
		return NULL;
	return xstrndup(word, end - (word[end - 1] == '>' ? 2 : 1));
}

static bool same_text(const char *a, const char *b)
{
	return a == b || (a && b && !strcmp(a, b));
}

static void forget(struct inquiry *inquiry)
{
	shared_put(inquiry->request);
	*inquiry = (struct inquiry){ 0 };
}

/* Returns whether the question is a new one. */
static bool inquire(struct editor *editor, size_t which, enum probe_action action, const char *key,
		    const char *text)
{
	struct inquiry *inquiry = &editor->lists[which];
	const struct probe_request *old = inquiry->request;

	if (old && old->action == action && same_text(old->key, key) && same_text(old->text, text))
		return false;
	forget(inquiry);
	inquiry->request = probes_request(editor->pane->pane.source, action, key, text);
	return true;
}

static bool inquire_variables(struct editor *editor)
{
	char *word = typed_word(editor), *parent = parent_of(word);
	const char *texts[INPUT_COUNT];
	struct buffer place = { 0 };
	bool changed;

	for (enum input input = 0; input < INPUT_COUNT; input++)
		texts[input] = text_of(editor, input);
	form_compose(&place, editor->form.kind, texts, false);
	changed = inquire(editor, 0, PROBE_LIST_VARIABLES, parent, buffer_text(&place));
	buffer_free(&place);
	free(parent);
	free(word);
	return changed;
}

static bool inquire_fields(struct editor *editor, size_t which, enum input event)
{
	return inquire(editor, which, PROBE_LIST_FIELDS, NULL, text_of(editor, event));
}

static bool ask(struct editor *editor)
{
	bool user = editor->form.kind == FORM_UPROBE || editor->form.kind == FORM_URETPROBE;
	bool changed;

	if (editor->focus != INPUT_CARRIED)
		forget(&editor->lists[1]);
	switch (editor->focus) {
	case INPUT_BINARY:
		return inquire(editor, 0, PROBE_LIST_BINARIES, NULL, NULL);
	case INPUT_FUNCTION:
		return inquire(editor, 0, PROBE_LIST_FUNCTIONS, NULL,
			       user ? text_of(editor, INPUT_BINARY) : NULL);
	case INPUT_ARGUMENTS:
		return inquire_variables(editor);
	case INPUT_EVENT:
	case INPUT_START:
	case INPUT_END:
		return inquire(editor, 0, PROBE_LIST_EVENTS, NULL, NULL);
	case INPUT_FIELDS:
		return inquire_fields(editor, 0, INPUT_EVENT);
	case INPUT_START_KEY:
		return inquire_fields(editor, 0, INPUT_START);
	case INPUT_END_KEY:
		return inquire_fields(editor, 0, INPUT_END);
	case INPUT_CARRIED:
		changed = inquire_fields(editor, 0, INPUT_START);
		return inquire_fields(editor, 1, INPUT_END) || changed;
	default:
		forget(&editor->lists[0]);
		return false;
	}
}

bool offers_are_loading(const struct editor *editor)
{
	for (size_t i = 0; i < ARRAY_SIZE(editor->lists); i++)
		if (editor->lists[i].request && !editor->lists[i].answered)
			return true;
	return false;
}

static void add_answer(const struct editor *editor, size_t which, struct choices *out)
{
	const struct probe_request *request = editor->lists[which].request;
	const char *side = editor->focus != INPUT_CARRIED ? "" : which ? "end." : "start.";

	for (size_t i = 0; request && i < request->choices.count; i++) {
		const struct probe_choice *choice = &request->choices.items[i];
		char *detail = NULL;

		if (choice->detail)
			detail = xasprintf("%s%s%s%s", choice->detail,
					   choice->sub || choice->fields ? "  " : "",
					   choice->sub		  ?:
						   choice->fields ?:
								    "",
					   choice->is_absent ? "  (cannot be read here)" : "");
		vector_push(out, (struct choice){ xasprintf("%s%s", side, choice->text), detail,
						  i * 2 + which });
	}
}

static bool take_answers(struct editor *editor)
{
	struct choices choices = { 0 };

	if (!offers_are_loading(editor))
		return false;
	for (size_t i = 0; i < ARRAY_SIZE(editor->lists); i++)
		if (editor->lists[i].request && !probe_request_is_done(editor->lists[i].request))
			return false;
	if (editor->focus == INPUT_START_KEY || editor->focus == INPUT_END_KEY)
		choices_add(&choices, JOIN_BY_THREAD, "the same thread", UINT64_MAX);
	for (size_t i = 0; i < ARRAY_SIZE(editor->lists); i++) {
		add_answer(editor, i, &choices);
		editor->lists[i].answered = true;
	}
	chooser_set(&editor->chooser, &choices);
	return true;
}

bool offers_update(struct editor *editor)
{
	char *word = typed_word(editor);
	bool changed = ask(editor) || editor->chooser_input != editor->focus;

	if (changed) {
		chooser_set(&editor->chooser, &(struct choices){ 0 });
		editor->chooser_input = editor->focus;
		editor->lists[0].answered = editor->lists[1].answered = false;
		editor->moved = false;
	}
	chooser_narrow(&editor->chooser, word);
	free(word);
	return take_answers(editor) || changed;
}

/* A fully typed name, or a path that is not listed, is not replaced by the highlighted choice. */
static bool means_itself(struct editor *editor, const char *word)
{
	bool is_path = editor->focus == INPUT_BINARY && (word[0] == '/' || word[0] == '.');

	vector_for_each(choice, &editor->chooser.choices) {
		if (!strcmp(choice->name, word))
			return true;
		is_path = is_path && strncmp(choice->name, word, strlen(word)) != 0;
	}
	return is_path;
}

static const struct choice *highlighted(struct editor *editor, const struct probe_choice **details)
{
	static const struct probe_choice none;
	const struct choice *choice = chooser_selected(&editor->chooser);

	*details = &none;
	if (choice && choice->id != UINT64_MAX)
		*details = &editor->lists[choice->id % 2].request->choices.items[choice->id / 2];
	return choice;
}

char *offers_highlighted(struct editor *editor)
{
	const struct probe_choice *details;
	const struct choice *choice = highlighted(editor, &details);
	char *word = typed_word(editor);
	struct buffer text = { 0 };

	if (choice && !editor->moved && strcmp(choice->name, word) != 0 &&
	    means_itself(editor, word))
		choice = NULL;
	free(word);
	if (!choice)
		return NULL;
	if (editor->focus == INPUT_FUNCTION && choice->name[0] != '%')
		probe_format_word(&text, choice->name);
	else if (editor->focus == INPUT_FIELDS)
		buffer_printf(&text, "%s=$%s%s%s", choice->name, choice->name,
			      *details->type ? ":" : "", details->type);
	else
		buffer_printf(&text, "%s%s", choice->name, details->is_text ? ":string" : "");
	return buffer_take(&text);
}

bool offers_descend(struct editor *editor)
{
	const struct probe_choice *details;
	char *text;

	if (!highlighted(editor, &details) || !details->sub)
		return false;
	text = xasprintf("%s%s", details->text, details->sub);
	line_edit_replace(focused(editor), word_start(editor), text);
	free(text);
	return true;
}

bool offers_pick(struct editor *editor)
{
	const struct probe_choice *details;
	char *text, *word;

	/* A structure cannot be fetched whole; only its members can. */
	if (highlighted(editor, &details) && same_text(details->sub, ".") && !details->is_text)
		return offers_descend(editor);
	text = offers_highlighted(editor);
	if (!text)
		return false;
	if (input_infos[editor->focus].manner == TAKES_MANY) {
		word = xasprintf("%s ", text);
		line_edit_replace(focused(editor), word_start(editor), word);
		free(word);
	} else {
		line_edit_set(focused(editor), text);
	}
	editor->moved = false;
	free(text);
	return true;
}

void offers_free(struct editor *editor)
{
	forget(&editor->lists[0]);
	forget(&editor->lists[1]);
	chooser_free(&editor->chooser);
}
