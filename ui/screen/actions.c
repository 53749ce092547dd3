/* What a key does on a pane: the pane is asked first, then its view, then the code here. */
#include "screen_private.h"
#include "ui/dialogs/inspector.h"
#include "ui/saving/saving.h"
#include "ui/widgets/line_edit.h"

static void show_next_pane(struct screen *screen, int step)
{
	size_t at = 0;

	while (screen->tabs[at].pane != screen->pane)
		at++;
	at = (at + screen->tab_count + step) % screen->tab_count;
	screen_switch_to(screen, screen->tabs[at].pane);
}

static void show_pane_of_key(struct screen *screen, int key)
{
	for (size_t i = 0; i < screen->tab_count; i++)
		if (*screen->tabs[i].pane->entry->key == key)
			screen_switch_to(screen, screen->tabs[i].pane);
}

static void go_back(struct screen *screen)
{
	struct pane *pane = screen->pane;
	struct error ignored;
	size_t column;

	if (pane_drill_up(pane))
		return;
	if (screen->search) {
		free(screen->search);
		screen->search = NULL;
	} else if (pane->filter) {
		struct line_edit line = { .history = screen_history(screen, FILTER_PROMPT) };

		line_edit_set(&line, pane->filter_text);
		line_edit_remember(&line);
		line_edit_free(&line);
		pane_set_filter(pane, NULL, &column, &ignored);
		if (pane->class->filter_chosen)
			pane->class->filter_chosen(pane);
		screen_notice(screen, "The filter is cleared. \\ and Up bring it back.");
	}
}

static void find_again(struct screen *screen, int direction)
{
	struct view *view = pane_view(screen->pane);

	if (!screen->search)
		search_prompt_open(screen);
	else if (!view->class->find || !view->class->find(view, screen->search, direction))
		screen_notice(screen, "No row has '%s'.", screen->search);
}

static void switch_source(struct screen *screen)
{
	const struct pane *pane = screen->pane;
	bool on = pane->status.state == SOURCE_RUNNING || pane->status.state == SOURCE_STARTING;

	engine_switch_source(pane->engine, pane->entry->source, !on);
}

static void run_again(struct screen *screen)
{
	struct target target = engine_copy_target(screen_engine(screen));

	if (target.command.count)
		engine_retarget(screen_engine(screen), &target);
	else
		screen_notice(screen, "There is no command to run again. Start ttop -- COMMAND.");
	target_free(&target);
}

static void open_console(struct screen *screen)
{
	if (engine_console(screen_engine(screen)))
		screen->request = REQUEST_CONSOLE;
	else
		screen_notice(screen, "Only a command has a terminal. Start ttop -- COMMAND.");
}

static bool act_on_screen(struct screen *screen, enum action action, int key)
{
	switch (action) {
	case ACTION_QUIT:
		screen->request = REQUEST_QUIT;
		break;
	case ACTION_REDRAW:
		screen->request = REQUEST_REPAINT;
		break;
	case ACTION_SUSPEND:
		screen->request = REQUEST_SUSPEND;
		break;
	case ACTION_HELP:
		help_open(screen);
		break;
	case ACTION_PANE:
		show_pane_of_key(screen, key);
		break;
	case ACTION_NEXT_PANE:
	case ACTION_PREVIOUS_PANE:
		show_next_pane(screen, action == ACTION_NEXT_PANE ? 1 : -1);
		break;
	default:
		return false;
	}
	return true;
}

static bool act_on_pane(struct screen *screen, enum action action)
{
	struct pane *pane = screen->pane;

	switch (action) {
	case ACTION_BACK:
		go_back(screen);
		break;
	case ACTION_PAUSE:
		pane_set_paused(pane, !pane->paused);
		break;
	case ACTION_VIEW:
	case ACTION_PREVIOUS_VIEW:
		pane_cycle_view(pane, action == ACTION_VIEW ? 1 : -1);
		break;
	case ACTION_GROUP:
	case ACTION_SORT_NEXT:
	case ACTION_SORT_PREVIOUS:
		pane_show_view(pane, &top_view);
		break;
	case ACTION_GROUP_BY_FIELDS:
		group_prompt_open(pane);
		break;
	case ACTION_SUM:
		sum_picker_open(pane);
		break;
	case ACTION_PREVIEW:
		screen->hides_preview = !screen->hides_preview;
		break;
	case ACTION_SEARCH:
		search_prompt_open(screen);
		break;
	case ACTION_FIND_NEXT:
	case ACTION_FIND_PREVIOUS:
		find_again(screen, action == ACTION_FIND_NEXT ? 1 : -1);
		break;
	case ACTION_FILTER:
		filter_prompt_open(pane);
		break;
	case ACTION_KEEP_ONLY:
	case ACTION_HIDE:
		filter_like_selected(pane, action == ACTION_KEEP_ONLY);
		break;
	case ACTION_TARGET:
		target_picker_open(screen);
		break;
	case ACTION_CHILDREN:
		target_add_children(screen);
		break;
	case ACTION_RELAY:
		target_toggle_relay(screen);
		break;
	case ACTION_SWITCH:
		switch_source(screen);
		break;
	case ACTION_CONSOLE:
		open_console(screen);
		break;
	case ACTION_RUN_AGAIN:
		run_again(screen);
		break;
	case ACTION_SNAPSHOT:
		save_snapshot(screen, NULL);
		break;
	case ACTION_SAVE_AS:
		save_dialog_open(screen, pane_selected_event(pane));
		break;
	case ACTION_COPY:
		save_to_clipboard(screen, pane_selected_event(pane));
		break;
	default:
		return false;
	}
	return true;
}

static void act_on_selection(struct screen *screen, enum action action)
{
	struct view *view = pane_view(screen->pane);
	const struct event *event = pane_selected_event(screen->pane);
	struct stack_line line;

	if (event && action == ACTION_OPEN)
		inspector_open(screen, event);
	else if (event)
		event_act(screen, event, event_call_site(event, &line) ? &line : NULL, action);
	else if ((action == ACTION_ADD || action == ACTION_DEBUG_FILE) &&
		 view->class->selected_frame && (event = view->class->selected_frame(view, &line)))
		event_act(screen, event, &line, action);
}

void screen_act(struct screen *screen, enum action action, int key)
{
	struct pane *pane = screen->pane;

	if (!action || act_on_screen(screen, action, key) ||
	    (pane->class->act && pane->class->act(pane, action)))
		return;

	struct view *view = pane_view(pane);

	if (!(view->class->act && view->class->act(view, action)) && !act_on_pane(screen, action))
		act_on_selection(screen, action);
}
