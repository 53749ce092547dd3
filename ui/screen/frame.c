/* One frame: the header, the pane, its dialogs, notices and the key bar. */
#include <inttypes.h>
#include <ttop/base/units.h>
#include <ttop/formats/recording.h>

#include "screen_private.h"
#include "ui/dialogs/inspector.h"
#include "ui/panes/findings/findings_pane.h"

#define LEAST_WIDTH 40
#define LEAST_HEIGHT 8
#define LEAST_NOTICE_ROWS 4

enum tab_room {
	TABS_WIDE,
	TABS_CLOSE, /* without ttop's name, and with one space between them */
	TABS_BRIEF, /* only the shown pane has its title */
};

static void add_tab(const struct screen *screen, const struct tab *tab, enum tab_room room,
		    struct text *out)
{
	const struct pane *pane = tab->pane;
	bool shown = pane == screen->pane, bracketed = shown && !canvas_has_colour();
	bool has_source = pane != screen->findings;
	enum style style = shown ? STYLE_SELECTED : STYLE_PLAIN;

	if (room != TABS_CLOSE || tab == screen->tabs || tab[-1].pane != screen->pane)
		text_add(out, style, bracketed ? "[" : " ");
	text_add(out, shown ? style : STYLE_TITLE, pane->entry->key);
	if (shown || room != TABS_BRIEF)
		text_printf(out, style, " %s", pane->entry->title);
	if (has_source && screen->has_unseen_fatal[pane->entry->source])
		text_add(out, STYLE_ALARM, "!");
	else if (has_source && pane->status.state == SOURCE_RUNNING)
		text_add(out, shown ? style : STYLE_GOOD, glyph(GLYPH_RUNNING));
	if (shown || room != TABS_CLOSE)
		text_add(out, style, bracketed ? "]" : " ");
}

static void format_tabs(struct screen *screen, enum tab_room room, struct text *out)
{
	text_clear(out);
	if (room != TABS_CLOSE)
		text_add(out, STYLE_STRONG, " ttop ");
	for (struct tab *tab = screen->tabs; tab < screen->tabs + screen->tab_count; tab++) {
		add_tab(screen, tab, room, out);
		tab->end = out->width;
	}
}

static void draw_tabs(struct screen *screen, struct rect row)
{
	const struct pane *pane = screen->pane;
	struct text tabs = { 0 }, state = { 0 };
	uint64_t lost = 0;

	for (enum source_id id = 0; id < SOURCE_COUNT; id++)
		lost += screen->panes[id] ? screen->panes[id]->status.totals.lost : 0;
	if (pane->paused) {
		text_add(&state, STYLE_NOTICE, " PAUSED +");
		text_add_count(&state, STYLE_NOTICE,
			       (double)(pane->status.totals.delivered - pane->delivered_at_pause));
		text_add(&state, STYLE_NOTICE, " ");
	}
	text_printf(&state, lost ? STYLE_ALARM : STYLE_DIM, "%slost %" PRIu64 " ",
		    pane->paused || lost ? " " : "", lost);
	format_tabs(screen, TABS_WIDE, &tabs);
	if (tabs.width + state.width > row.width)
		format_tabs(screen, TABS_CLOSE, &tabs);
	if (tabs.width + state.width > row.width)
		format_tabs(screen, TABS_BRIEF, &tabs);
	canvas_put_ends(row, 0, &tabs, &state, STYLE_PLAIN);
}

static void describe_replay(struct screen *screen, struct text *out)
{
	struct replay_status status = replay_status(screen->options.replay);
	const struct history *history = &screen->pane->history;

	if (status.state == REPLAY_READING && status.total_bytes)
		text_printf(out, STYLE_WARNING, "reading %" PRIu64 "%%",
			    status.read_bytes * 100 / status.total_bytes);
	else if (status.state == REPLAY_READING)
		text_add(out, STYLE_GOOD, "receiving");
	else if (status.state == REPLAY_WHOLE)
		text_add(out, STYLE_PLAIN, "recording");
	else
		text_add(out, STYLE_WARNING,
			 status.state == REPLAY_CUT ? "recording, cut short" :
						      "recording, damaged");
	if (history->first)
		text_printf(out, STYLE_WARNING, ": the last %" PRIu64 " of %" PRIu64,
			    history->end - history->first, history->end);
}

static void describe_run(struct screen *screen, struct text *out)
{
	struct pane *pane = screen->pane;
	const struct engine_status *status = &screen->status;
	const struct totals *totals = &pane->status.totals;

	if (pane != screen->findings && pane_progress(pane) < 99 && !pane->missing_only) {
		text_printf(out, STYLE_DIM, "%d%%", pane_progress(pane));
		text_separate(out);
	}
	if (screen->options.replay) {
		describe_replay(screen, out);
	} else if (status->exit_status >= 0) {
		text_printf(out, status->exit_status ? STYLE_ERROR : STYLE_GOOD, "exited %d",
			    status->exit_status);
	} else if (status->ended) {
		text_add(out, STYLE_WARNING, "ended");
	} else if (pane->status.state == SOURCE_RUNNING) {
		text_add_count(out, STYLE_STRONG, pane->rate);
		text_add(out, STYLE_DIM, "/s");
	} else {
		text_add(out, STYLE_DIM,
			 pane->status.state == SOURCE_STARTING ? "starting" : "off");
	}
	if (totals->without_stack) {
		text_separate(out);
		text_add_count(out, STYLE_WARNING, (double)totals->without_stack);
		text_add(out, STYLE_WARNING, " without stack");
	}
	if (totals->without_mapping) {
		text_separate(out);
		text_add_count(out, STYLE_WARNING, (double)totals->without_mapping);
		text_add(out, STYLE_WARNING, " unmapped");
	}
}

static void describe_target(struct screen *screen, struct text *out)
{
	struct target target = engine_copy_target(screen_engine(screen));

	if (screen->status.command_is_root && target_traces_command(&target))
		text_add(out, STYLE_WARNING, " as root");
	if (screen->status.left_out && !screen->status.ended)
		text_add(out, STYLE_WARNING, " minus children (C)");
	if (target.spared.count)
		text_add(out, STYLE_DIM, " minus relay (X)");
	target_free(&target);
}

/* The target's name is shortened first, since the user already knows it. */
static void draw_state(struct screen *screen, struct rect row)
{
	struct text name = { 0 }, state = { 0 }, run = { 0 };

	text_printf(&name, STYLE_STRONG, " %s", screen->info.target);
	describe_target(screen, &state);
	if (!state.width)
		text_printf(&state, STYLE_DIM, " %s ", glyph(GLYPH_SEPARATOR));
	else
		text_separate(&state);
	pane_describe(screen->pane, &run);
	text_append(&state, &run);
	text_add(&state, STYLE_PLAIN, "  ");
	text_clear(&run);
	describe_run(screen, &run);
	text_add(&run, STYLE_PLAIN, " ");

	struct rect start = row;

	start.width = MIN(name.width, MAX(row.width - state.width - run.width, 12));
	canvas_put(start, 0, &name, STYLE_PLAIN);
	row.x += start.width;
	row.width -= start.width;
	canvas_put_ends(row, 0, &state, &run, STYLE_PLAIN);
}

static void draw_filter(struct pane *pane, struct rect row)
{
	struct text filter = { 0 }, count = { 0 };

	text_add(&filter, STYLE_DIM, " filter: ");
	text_add(&filter, STYLE_NAME, pane->filter_text);
	text_printf(&count, STYLE_DIM, " %" PRIu64 " match ", pane_view(pane)->accepted);
	canvas_put_ends(row, 0, &filter, &count, STYLE_PLAIN);
}

static void add_pane_hints(struct screen *screen, struct hints *hints)
{
	struct pane *pane = screen->pane;
	struct view *view = pane_view(pane);
	bool is_filtered = pane != screen->findings || !screen->options.diff;

	hints_add(hints, ACTION_HELP, NULL);
	if (view->title)
		hints_add(hints, ACTION_BACK, NULL);
	if (pane->status.state == SOURCE_RUNNING || pane->paused)
		hints_add(hints, ACTION_PAUSE, pane->paused ? "Resume" : NULL);
	if (pane->status.state == SOURCE_OFF && !pane->class->starts_by_adding &&
	    !screen->status.recorded && !screen->status.ended)
		hints_add(hints, ACTION_SWITCH, "Start");
	if (pane->class->add_hints)
		pane->class->add_hints(pane, hints);
	if (view->class->add_hints && (view->accepted || view->class->always_draws))
		view->class->add_hints(view, hints);
	if (pane != screen->findings)
		hints_add(hints, ACTION_VIEW, NULL);
	if (is_filtered)
		hints_add(hints, ACTION_FILTER, NULL);
	hints_add(hints, screen->search ? ACTION_FIND_NEXT : ACTION_SEARCH, NULL);
	hints_add(hints, ACTION_SNAPSHOT, NULL);
	if (engine_console(screen_engine(screen)))
		hints_add(hints, ACTION_CONSOLE, NULL);
	if (!screen->status.recorded)
		hints_add(hints, ACTION_TARGET, NULL);
	if (pane_selected_event(pane)) {
		if (event_can_ask_why(screen, pane_selected_event(pane)))
			hints_add(hints, ACTION_WHY, NULL);
		if (is_filtered) {
			hints_add(hints, ACTION_HIDE, NULL);
			hints_add(hints, ACTION_KEEP_ONLY, NULL);
		}
		hints_add(hints, ACTION_THREAD, NULL);
	}
	hints_add(hints, ACTION_QUIT, NULL);
}

static int hint_width(const struct hint *hint)
{
	return (int)(strlen(hint->key) + strlen(hint->label) + 2);
}

static void draw_hints(struct screen *screen, struct rect row)
{
	struct dialog *dialog = screen_top_dialog(screen);
	struct hints hints = { 0 };
	struct text bar = { 0 };

	if (dialog && dialog->class->add_hints)
		dialog->class->add_hints(dialog, &hints);
	else if (dialog)
		hints_add(&hints, ACTION_BACK, NULL);
	else
		add_pane_hints(screen, &hints);
	for (size_t i = 0; i < hints.count; i++) {
		const struct hint *hint = &hints.items[i], *last = &hints.items[hints.count - 1];

		if (hint != last && bar.width + hint_width(hint) + hint_width(last) > row.width)
			continue;
		text_add(&bar, STYLE_PLAIN, " ");
		text_add(&bar, STYLE_SELECTED, hint->key);
		text_printf(&bar, STYLE_PLAIN, " %s", hint->label);
	}
	canvas_put(row, 0, &bar, STYLE_PLAIN);
}

static void draw_notices(struct screen *screen, struct rect *area)
{
	struct document document = { 0 };
	uint64_t now_ns = monotonic_ns();

	vector_for_each(notice, &screen->notices)
		if (notice->until_ns > now_ns)
			document_printf(&document, STYLE_PLAIN, "%s", notice->text);
	document_wrap(&document, area->width - 2);

	int room = MAX(LEAST_NOTICE_ROWS, area->height / 2);
	struct rect rows = rect_take_bottom(area, MIN((int)document.count, room));

	canvas_fill(rows, STYLE_NOTICE);
	for (int y = 0; y < rows.height; y++)
		canvas_draw(rect_inset(rows, 1), y,
			    &document.items[document.count - rows.height + y].text, 0,
			    STYLE_NOTICE);
	document_free(&document);
}

static void draw_too_small(struct rect area)
{
	struct document document = { 0 };

	document_printf(&document, STYLE_STRONG, "too small");
	document_printf(&document, STYLE_PLAIN, "ttop needs %dx%d", LEAST_WIDTH, LEAST_HEIGHT);
	document_draw(&document, area);
	document_free(&document);
}

int screen_draw(struct screen *screen)
{
	struct rect area = canvas_begin();

	screen->needs_frame = false;
	if (area.width < LEAST_WIDTH || area.height < LEAST_HEIGHT) {
		draw_too_small(area);
		return canvas_end();
	}
	draw_tabs(screen, rect_take_top(&area, 1));
	draw_state(screen, rect_take_top(&area, 1));
	if (screen->pane->filter)
		draw_filter(screen->pane, rect_take_top(&area, 1));

	struct rect bar = rect_take_bottom(&area, 1);

	draw_notices(screen, &area);

	struct rect below = area;

	if (screen->findings && screen->pane == screen->panes[SOURCE_SYSCALLS] &&
	    !screen->options.diff)
		findings_pane_draw_first(screen->findings, &below);
	screen->view_area = pane_draw(screen->pane, below,
				      !screen->hides_preview && screen->pane != screen->findings);
	vector_for_each(dialog, &screen->dialogs) {
		canvas_hide_cursor();
		(*dialog)->class->draw(*dialog, area);
	}
	draw_hints(screen, bar);
	return canvas_end();
}
