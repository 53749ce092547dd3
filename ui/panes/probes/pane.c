#include "probes.h"
#include "ui/dialogs/common.h"

#define MOST_ROWS_ON_TOP 8

struct deletion {
	struct probes_pane *self;
	enum probe_action action;
	char key[];
};

static void delete_confirmed(void *context)
{
	const struct deletion *deletion = context;

	probes_pane_ask(deletion->self, deletion->action, deletion->key, NULL);
}

static void confirm_deletion(struct probes_pane *self, enum probe_action action, const char *key,
			     char *question)
{
	struct deletion *deletion = xmalloc(sizeof(*deletion) + strlen(key) + 1);

	deletion->self = self;
	deletion->action = action;
	memcpy(deletion->key, key, strlen(key) + 1);
	confirm_open(self->pane.screen,
		     &(struct confirm_options){ "Delete a probe", question, deletion,
						delete_confirmed, free });
	free(question);
}

static void show_outcome(struct probes_pane *self, const struct probe_request *request)
{
	struct screen *screen = self->pane.screen;
	struct document document = { 0 };

	if (request->busy && request->action == PROBE_DELETE) {
		confirm_deletion(self, PROBE_FORCE_DELETE, request->key,
				 xasprintf("%s\nDisable it wherever it is used, and delete it?",
					   request->failure.error.text));
	} else if (request->failed) {
		screen_notice(screen, "%s", request->failure.error.text);
	} else if (request->action == PROBE_INSPECT) {
		vector_for_each(line, &request->lines)
			document_printf(&document, STYLE_PLAIN, "%s", *line);
		reader_open(screen, "Probe", &document);
	} else {
		vector_for_each(note, &request->notes)
			screen_notice(screen, "%s", *note);
		if (request->lines.count) {
			free(self->wanted_label);
			self->wanted_label = xstrdup(request->lines.items[0]);
		}
	}
}

static void tick(struct pane *pane)
{
	struct probes_pane *self = probes_pane_of(pane);
	struct probe_overview *overview;

	if (self->editor)
		editor_tick(self->editor);
	while (self->pending.count && probe_request_is_done(self->pending.items[0])) {
		show_outcome(self, self->pending.items[0]);
		shared_put(self->pending.items[0]);
		vector_remove(&self->pending, 0, 1);
		screen_invalidate(pane->screen);
	}
	if (screen_current_pane(pane->screen) != pane || pane_is_recorded(pane))
		return;
	overview = probes_overview(pane->source);
	if (overview && (overview != self->overview || self->wanted_label)) {
		probe_list_update(self, overview);
		screen_invalidate(pane->screen);
	} else {
		shared_put(overview);
	}
}

static void release(struct pane *pane)
{
	struct probes_pane *self = probes_pane_of(pane);

	vector_for_each(request, &self->pending)
		shared_put(*request);
	vector_free(&self->pending);
	shared_put(self->overview);
	table_free(&self->table);
	free(self->wanted_label);
}

static void describe_empty(struct pane *pane, struct document *document)
{
	const struct probes_pane *self = probes_pane_of(pane);
	const struct probe_row *first = probe_list_count(self) ? self->overview->rows.items : NULL;

	if (!self->overview)
		return;
	if (*self->overview->obstacle.text)
		document_printf(document, STYLE_ERROR, "%s", self->overview->obstacle.text);
	else if (first && first->state != PROBE_UNWATCHED)
		document_printf(document, STYLE_PLAIN, "No hits yet.");
	else
		document_printf(document, STYLE_PLAIN,
				"Press a to add a probe%s. There, Ctrl-R offers recipes.",
				first ? ", or x to watch the selected one" : "");
}

static bool shows(struct pane *pane, const struct view_class *class)
{
	return pane_view(pane)->class == class;
}

static void draw_top(struct pane *pane, struct rect *area)
{
	struct probes_pane *self = probes_pane_of(pane);
	int rows = (int)MIN(probe_list_count(self), MOST_ROWS_ON_TOP);

	rows = MIN(rows, area->height / 5);
	if (rows && !shows(pane, &probe_list_view))
		probe_list_draw(self, rect_take_top(area, rows + 1));
}

static bool act_on_probe(struct probes_pane *self, const struct probe_row *row, enum action action)
{
	bool ours = row->owner == PROBE_OURS;

	if (action == ACTION_EDIT)
		editor_open(self, row->text, ours ? row->key : NULL);
	else if (action == ACTION_SWITCH || action == ACTION_KEEP)
		probes_pane_ask(self, action == ACTION_KEEP ? PROBE_KEEP : PROBE_SWITCH, row->key,
				NULL);
	else if (action == ACTION_DELETE && ours)
		probes_pane_ask(self, PROBE_DELETE, row->key, NULL);
	else if (action == ACTION_DELETE)
		confirm_deletion(
			self, PROBE_DELETE, row->key,
			xasprintf("%s is not this run's. Delete it for everyone?", row->label));
	else
		return false;
	return true;
}

static void toggle_view(struct pane *pane, const struct view_class *class)
{
	pane_show_view(pane, shows(pane, class) ? &stream_view : class);
}

static bool act(struct pane *pane, enum action action)
{
	struct probes_pane *self = probes_pane_of(pane);
	const struct probe_row *row = probe_list_selected(self);

	if (action == ACTION_HISTOGRAM) {
		toggle_view(pane, &probe_histogram_view);
		return true;
	}
	if (pane_is_recorded(pane))
		return false;
	switch (action) {
	case ACTION_ADD:
		editor_open(self, NULL, NULL);
		return true;
	case ACTION_PROBE_LIST:
		toggle_view(pane, &probe_list_view);
		return true;
	case ACTION_SAVE_PROBES:
		probe_set_prompt_save(self);
		return true;
	case ACTION_LOAD_PROBES:
		probe_set_prompt_load(self);
		return true;
	case ACTION_PREVIOUS_PROBE:
	case ACTION_NEXT_PROBE:
		return scroller_act(&self->scroller,
				    action == ACTION_NEXT_PROBE ? ACTION_DOWN : ACTION_UP,
				    probe_list_count(self));
	case ACTION_UP:
	case ACTION_DOWN:
	case ACTION_OPEN:
		/* Until there are hits, movement keys go to the list of probes. */
		return !pane->history.end && probe_list_view.act(pane_view(pane), action);
	default:
		return row && act_on_probe(self, row, action);
	}
}

static void add_hints(struct pane *pane, struct hints *hints)
{
	size_t count = probe_list_count(probes_pane_of(pane));

	if (!pane_is_recorded(pane))
		hints_add(hints, ACTION_ADD, NULL);
	if (count && !shows(pane, &probe_histogram_view)) {
		hints_add(hints, ACTION_EDIT, NULL);
		hints_add(hints, ACTION_DELETE, NULL);
		hints_add(hints, ACTION_SWITCH, NULL);
		hints_add(hints, ACTION_PROBE_LIST, shows(pane, &probe_list_view) ? "Hits" : NULL);
	}
	if (pane->history.end && !shows(pane, &probe_list_view))
		hints_add(hints, ACTION_HISTOGRAM,
			  shows(pane, &probe_histogram_view) ? "Hits" : NULL);
}

static void format_arguments(struct text *out, const struct event *event)
{
	struct value duration = event_role(event, ROLE_DURATION);
	struct buffer text = { 0 };

	if (duration.kind == VALUE_DURATION) {
		text_add_duration(out, STYLE_STRONG, duration.as.number);
		text_add(out, STYLE_PLAIN, "  ");
	}
	event_format_group(&text, event, "args", "  ");
	probe_format_overload(&text, event);
	text_take(out, STYLE_PLAIN, &text);
}

/* Nearly every probe is in the default group, which would only take room. */
static void format_name(struct text *out, const struct event *event)
{
	const char *name = event->type->name ?: "", *slash = strchr(name, '/');

	text_add_outside(out, STYLE_NAME, slash ? slash + 1 : name);
}

#define COLUMN_PROBE                                                \
	{                                                           \
		{ "PROBE", 8, 28 }, "name", STYLE_NAME, format_name \
	}

static const struct event_column columns[] = {
	COLUMN_TIME,
	COLUMN_THREAD,
	COLUMN_CONTAINER,
	COLUMN_PROBE,
	{ { "ARGUMENTS", 30, 0 }, "subject", STYLE_PLAIN, format_arguments, .shows_repeats = true },
	{ { "CALLER", 10, 24, .drop_rank = 3 }, "caller", STYLE_CODE },
	{ { NULL } },
};

static const struct grouping groupings[] = {
	{ "probe and process", { COLUMN_PROBE, COLUMN_COMM, COLUMN_PID } },
	{ "value", { COLUMN_PROBE, { { "FIRST STRING OR NUMBER", 10, 0 }, "subject" } } },
	{ "call site", { COLUMN_PROBE, COLUMN_COMM, COLUMN_CALLER } },
	{ "probe", { COLUMN_PROBE } },
	{ NULL },
};

const struct pane_class probes_pane = {
	.starts_by_adding = true,
	.size = sizeof(struct probes_pane),
	.columns = columns,
	.groupings = groupings,
	.views = { &stream_view, &top_view, &tree_view, &flame_view, &probe_histogram_view,
		   &probe_list_view },
	.release = release,
	.tick = tick,
	.describe_empty = describe_empty,
	.draw_top = draw_top,
	.act = act,
	.add_hints = add_hints,
	.add_at_frame = probe_add_at_frame,
};
