#include <ttop/base/units.h>

#include "screen_private.h"

/* The longest that a key waits behind other work. */
#define SLICE_NS (6 * NS_PER_MS)
#define NOTICE_NS (4 * NS_PER_S)
#define NOTICE_NS_PER_BYTE (50 * NS_PER_MS)

struct engine *screen_engine(const struct screen *screen)
{
	return screen->options.engine;
}

const struct trace_info *screen_info(const struct screen *screen)
{
	return &screen->info;
}

struct pane *screen_pane(const struct screen *screen, enum source_id source)
{
	return source < SOURCE_COUNT ? screen->panes[source] : NULL;
}

struct pane *screen_current_pane(const struct screen *screen)
{
	return screen->pane;
}

const char *screen_search(const struct screen *screen)
{
	return screen->search;
}

void screen_invalidate(struct screen *screen)
{
	screen->needs_frame = true;
}

void screen_show_pane(struct screen *screen, enum source_id source)
{
	if (!screen_pane(screen, source))
		return;
	vector_for_each(dialog, &screen->dialogs)
		dialog_close(*dialog);
	screen->pane = screen->panes[source];
	screen_invalidate(screen);
}

struct name_list *screen_history(struct screen *screen, const char *purpose)
{
	vector_for_each(history, &screen->histories)
		if (!strcmp((*history)->purpose, purpose))
			return &(*history)->lines;

	struct prompt_history *history = xnew(struct prompt_history);

	history->purpose = purpose;
	vector_push(&screen->histories, history);
	return &history->lines;
}

void screen_notice(struct screen *screen, const char *format, ...)
{
	struct buffer text = { 0 };
	va_list args;

	va_start(args, format);
	buffer_vprintf(&text, format, args);
	va_end(args);
	for (size_t i = screen->notices.count; i-- > 0;) {
		if (strcmp(screen->notices.items[i].text, buffer_text(&text)) &&
		    (i || screen->notices.count < KEPT_NOTICES))
			continue;
		free(screen->notices.items[i].text);
		vector_remove(&screen->notices, i, 1);
	}

	uint64_t until_ns = monotonic_ns() + NOTICE_NS + text.length * NOTICE_NS_PER_BYTE;

	vector_push(&screen->notices, (struct notice){ buffer_take(&text), until_ns });
	screen_invalidate(screen);
}

void dialog_open(struct screen *screen, struct dialog *dialog, const struct dialog_class *class)
{
	*dialog = (struct dialog){ class, screen };
	vector_push(&screen->dialogs, dialog);
	screen_invalidate(screen);
}

void dialog_close(struct dialog *dialog)
{
	dialog->closed = true;
	screen_invalidate(dialog->screen);
}

static void free_closed_dialogs(struct screen *screen)
{
	for (size_t i = screen->dialogs.count; i-- > 0;) {
		struct dialog *dialog = screen->dialogs.items[i];

		if (!dialog->closed)
			continue;
		vector_remove(&screen->dialogs, i, 1);
		dialog->class->free(dialog);
	}
}

struct dialog *screen_top_dialog(const struct screen *screen)
{
	return screen->dialogs.count ? screen->dialogs.items[screen->dialogs.count - 1] : NULL;
}

struct screen *screen_alloc(const struct ui_options *options,
			    const struct pane_class *const *classes)
{
	struct screen *screen = xnew(struct screen);
	struct error ignored;
	size_t column;

	screen->options = *options;
	screen->info = engine_info(options->engine);
	screen->status = engine_status(options->engine);
	screen->needs_frame = true;
	screen->pane = pane_alloc(screen, classes[0]);
	screen->panes[classes[0]->source] = screen->pane;
	for (size_t i = 1; classes[i]; i++)
		screen->panes[classes[i]->source] = pane_alloc(screen, classes[i]);
	screen_show_pane(screen, options->first_pane);
	if (options->filter && !pane_set_filter(screen->pane, options->filter, &column, &ignored) &&
	    screen->pane->class->filter_chosen)
		screen->pane->class->filter_chosen(screen->pane);
	return screen;
}

void screen_free(struct screen *screen)
{
	/* A job's end may open a dialog, and a dialog's end may start a job. */
	do {
		screen_show_pane(screen, screen->pane->class->source);
		free_closed_dialogs(screen);
		jobs_end(screen);
	} while (screen->dialogs.count);
	for (enum source_id id = 0; id < SOURCE_COUNT; id++)
		pane_free(screen->panes[id]);
	jobs_end(screen);
	lookups_free(&screen->lookups);
	vector_for_each(notice, &screen->notices)
		free(notice->text);
	vector_for_each(history, &screen->histories) {
		name_list_free(&(*history)->lines);
		free(*history);
	}
	vector_free(&screen->notices);
	vector_free(&screen->histories);
	vector_free(&screen->dialogs);
	vector_free(&screen->jobs);
	buffer_free(&screen->to_terminal);
	free(screen->search);
	free(screen);
}

static void announce_fatal(struct screen *screen, const struct pane *pane)
{
	enum source_id id = pane->class->source;
	uint64_t count = store_fatal_count(engine_store(pane->engine), id);

	if (count != screen->fatal_seen[id] && pane != screen->pane &&
	    !screen->has_unseen_fatal[id])
		screen_notice(screen, "A program crashed: press %d to see it.", id + 1);
	screen->has_unseen_fatal[id] = pane != screen->pane && (screen->has_unseen_fatal[id] ||
								count != screen->fatal_seen[id]);
	screen->fatal_seen[id] = count;
}

static void follow_engine(struct screen *screen)
{
	struct engine *engine = screen_engine(screen);
	uint64_t changes = engine_wait_for_change(engine, UINT64_MAX, 0);

	screen->needs_frame |= changes != screen->seen_changes;
	screen->seen_changes = changes;
	screen->info = engine_info(engine);
	screen->status = engine_status(engine);
	for (char *notice; (notice = engine_take_notice(engine)); free(notice))
		screen_notice(screen, "%s", notice);
}

bool screen_tick(struct screen *screen)
{
	uint64_t deadline_ns = monotonic_ns() + SLICE_NS;

	follow_engine(screen);
	jobs_collect(screen);

	bool busy = pane_tick(screen->pane, deadline_ns);

	for (enum source_id id = 0; id < SOURCE_COUNT; id++) {
		struct pane *pane = screen->panes[id];

		if (!pane)
			continue;
		if (pane != screen->pane)
			busy |= pane_tick(pane, deadline_ns);
		announce_fatal(screen, pane);
	}
	free_closed_dialogs(screen);
	return busy;
}

/* What works over any dialog that has no use for the key. */
static void act_over_dialog(struct dialog *dialog, int key)
{
	enum action action = action_of_key(key);

	if (action == ACTION_BACK || key == 'q')
		dialog_close(dialog);
	else if (action == ACTION_QUIT || action == ACTION_HELP || action == ACTION_REDRAW ||
		 action == ACTION_SUSPEND || action == ACTION_PANE)
		screen_act(dialog->screen, action, key);
}

void screen_key(struct screen *screen, int key)
{
	struct dialog *dialog = screen_top_dialog(screen);

	vector_for_each(notice, &screen->notices)
		notice->until_ns = 0;
	if (!dialog || key == CONTROL('C'))
		screen_act(screen, action_of_key(key), key);
	else if (!dialog->class->key(dialog, key))
		act_over_dialog(dialog, key);
	free_closed_dialogs(screen);
	screen_invalidate(screen);
}

void screen_click(struct screen *screen, int x, int y)
{
	struct view *view = pane_view(screen->pane);
	struct rect area = screen->view_area;
	enum source_id tab = 0;

	if (screen->dialogs.count)
		return;
	while (tab < SOURCE_COUNT && x >= screen->tab_ends[tab])
		tab++;
	if (!y)
		screen_show_pane(screen, tab);
	else if (view->class->click && y >= area.y && y < area.y + area.height)
		view->class->click(view, x - area.x, y - area.y);
	screen_invalidate(screen);
}
