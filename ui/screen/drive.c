/* Creates and frees the screen, and handles the ticks, keys and clicks from the loop or a test. */
#include <ttop/base/units.h>
#include <ttop/engine/debug_files.h>
#include <ttop/formats/recording.h>

#include "lookups.h"
#include "screen_private.h"
#include "ui/panes/diff/diff_pane.h"
#include "ui/panes/findings/findings_pane.h"
#include "ui/views/top.h"

/* The longest that a key waits behind other work. */
#define SLICE_NS (6 * NS_PER_MS)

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

static struct pane **place_of(struct screen *screen, const struct pane_entry *entry)
{
	return entry->class == &findings_pane ? &screen->findings : &screen->panes[entry->source];
}

static void add_panes(struct screen *screen, const struct pane_entry *entries)
{
	static const struct view_class *const usual_views[MAX_VIEWS] = { &stream_view, &top_view,
									 &tree_view, &flame_view };
	static const struct pane_entry diff_entry = { &diff_pane, SOURCE_SYSCALLS, FINDINGS_KEY,
						      "Diff" };

	for (const struct pane_entry *entry = entries; entry->class; entry++) {
		bool is_diff = screen->options.diff && entry->class == &findings_pane;

		*place_of(screen, entry) = pane_alloc(screen, screen_engine(screen),
						      is_diff ? &diff_entry : entry, usual_views);
	}
	screen->pane = screen->panes[entries->source];
	for (const char *key = "1234567890"; *key; key++)
		for (const struct pane_entry *entry = entries; entry->class; entry++)
			if (*entry->key == *key)
				screen->tabs[screen->tab_count++].pane = *place_of(screen, entry);
}

static void show_report(struct pane *pane, const struct report_options *report)
{
	pane_set_sum(pane, report->sum);
	if (report->keys[0])
		top_group_by(pane, report->keys);
	else
		pane_show_view(pane, report->view == REPORT_TREE ? &tree_view : &top_view);
}

struct screen *screen_alloc(const struct ui_options *options, const struct pane_entry *entries)
{
	struct screen *screen = xnew(struct screen);
	struct error ignored;
	size_t column;

	screen->options = *options;
	screen->info = engine_info(options->engine);
	screen->status = engine_status(options->engine);
	screen->lookups = xnew(struct lookups);
	screen->needs_frame = true;
	add_panes(screen, entries);
	if (options->replay && replay_is_of_perf(options->replay))
		pane_show_view(screen->panes[SOURCE_TIME], &top_view);
	screen_show_pane(screen, options->first_pane);
	if (options->shows_findings)
		screen_switch_to(screen, screen->findings);
	if (options->report.view)
		show_report(screen->pane, &options->report);
	else if (options->report.sum)
		pane_set_sum(screen->pane, options->report.sum);
	if (options->filter && !pane_set_filter(screen->pane, options->filter, &column, &ignored) &&
	    screen->pane->class->filter_chosen)
		screen->pane->class->filter_chosen(screen->pane);
	return screen;
}

void screen_free(struct screen *screen)
{
	/* A job's end may open a dialog, and a dialog's end may start a job. */
	do {
		screen_switch_to(screen, screen->pane);
		free_closed_dialogs(screen);
		jobs_end(screen);
	} while (screen->dialogs.count);
	for (enum source_id id = 0; id < SOURCE_COUNT; id++)
		pane_free(screen->panes[id]);
	pane_free(screen->findings);
	jobs_end(screen);
	lookups_free(screen->lookups);
	free(screen->lookups);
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
	enum source_id id = pane->entry->source;
	uint64_t count = store_fatal_count(engine_store(pane->engine), id);
	/* The findings show a death as well as the syscalls do. */
	bool is_shown = id == screen->pane->entry->source;

	if (count != screen->fatal_seen[id] && !is_shown && !screen->has_unseen_fatal[id])
		screen_notice(screen, "A program crashed: press %s to see it.", pane->entry->key);
	screen->has_unseen_fatal[id] =
		!is_shown && (screen->has_unseen_fatal[id] || count != screen->fatal_seen[id]);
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
	for (; screen->seen_renamings != engine_renamings(engine); screen->seen_renamings++)
		for (enum source_id id = 0; id < SOURCE_COUNT; id++)
			if (screen->panes[id])
				pane_take_new_names(screen->panes[id]);
	for (char *notice; (notice = engine_take_notice(engine)); free(notice))
		screen_notice(screen, "%s", notice);
}

bool screen_tick(struct screen *screen)
{
	uint64_t deadline_ns = monotonic_ns() + SLICE_NS;

	follow_engine(screen);
	jobs_collect(screen);

	uint64_t scanned = pane_view(screen->pane)->scanned;
	bool busy = pane_tick(screen->pane, deadline_ns);

	screen->needs_frame |= pane_view(screen->pane)->scanned != scanned;
	for (enum source_id id = 0; id < SOURCE_COUNT; id++) {
		struct pane *pane = screen->panes[id];

		if (!pane)
			continue;
		if (pane != screen->pane)
			busy |= pane_tick(pane, deadline_ns);
		announce_fatal(screen, pane);
	}
	if (screen->findings && screen->findings != screen->pane)
		busy |= pane_tick(screen->findings, deadline_ns);
	if (screen->findings)
		busy |= findings_pane_catch_up(screen->findings, monotonic_ns() + SLICE_NS / 3);
	free_closed_dialogs(screen);
	return busy;
}

/* Handles the global keys that a dialog has not used. */
static void act_over_dialog(struct dialog *dialog, int key)
{
	enum action action = action_of_key(key);

	if (action == ACTION_BACK || key == 'q')
		dialog_close(dialog);
	else if (action == ACTION_QUIT || action == ACTION_HELP || action == ACTION_REDRAW ||
		 action == ACTION_SUSPEND || action == ACTION_PANE ||
		 (dialog->class->shares_pane_keys &&
		  (action == ACTION_PAUSE || action == ACTION_RUN_AGAIN)))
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
	size_t tab = 0;

	if (screen->dialogs.count)
		return;
	while (tab < screen->tab_count && x >= screen->tabs[tab].end)
		tab++;
	if (!y && tab < screen->tab_count)
		screen_switch_to(screen, screen->tabs[tab].pane);
	else if (view->class->click && y >= area.y && y < area.y + area.height)
		view->class->click(view, x - area.x, y - area.y);
	screen_invalidate(screen);
}
