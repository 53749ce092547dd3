#include "findings_pane.h"

#include "list_view.h"
#include "ranking.h"

bool findings_pane_catch_up(struct pane *pane, uint64_t deadline_ns)
{
	return ranking_catch_up(pane, deadline_ns);
}

void findings_pane_draw_first(struct pane *pane, struct rect *area)
{
	const struct finding_list *list = &ranking_of(pane)->list;
	struct text line = { 0 };

	if (finding_list_verdict(list))
		return;
	text_add(&line, STYLE_PLAIN, " ");
	text_add(&line, STYLE_SELECTED, FINDINGS_KEY);
	text_printf(&line, STYLE_WARNING, " %s", list->items[0].text);
	canvas_put(rect_take_top(area, 1), 0, &line, STYLE_PLAIN);
}

static bool is_on(struct pane *pane, enum source_id source)
{
	enum source_state state = engine_source_status(pane->engine, source).state;

	return state == SOURCE_RUNNING || state == SOURCE_STARTING;
}

/* Failures come from one source, and hangs from another. */
static bool act(struct pane *pane, enum action action)
{
	bool starts = !is_on(pane, SOURCE_SYSCALLS) || !is_on(pane, SOURCE_TIME);

	if (action != ACTION_SWITCH)
		return false;
	if (is_on(pane, SOURCE_SYSCALLS) != starts)
		engine_switch_source(pane->engine, SOURCE_SYSCALLS, starts);
	if (is_on(pane, SOURCE_TIME) != starts)
		engine_switch_source(pane->engine, SOURCE_TIME, starts);
	return true;
}

static void release(struct pane *pane)
{
	ranking_free(ranking_of(pane));
}

const struct pane_class findings_pane = {
	.size = sizeof(struct findings_pane),
	.views = { &findings_view },
	.release = release,
	.act = act,
};
