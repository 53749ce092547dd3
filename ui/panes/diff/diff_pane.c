#include "diff_pane.h"

#include "diff_views.h"
#include "ui/panes/findings/list_view.h"
#include "ui/panes/findings/ranking.h"

static bool act(struct pane *pane, enum action action)
{
	if (action != ACTION_FILTER && action != ACTION_KEEP_ONLY && action != ACTION_HIDE &&
	    action != ACTION_GROUP_BY_FIELDS)
		return false;
	screen_notice(pane->screen, "A diff is made once. Narrow it with ttop diff --filter, or "
				    "search it with /.");
	return true;
}

static void add_hints(struct pane *pane, struct hints *hints)
{
	const struct view_class *shown = pane_view(pane)->class;

	hints_add(hints, ACTION_VIEW,
		  shown == &changes_view    ? "Flame graph" :
		  shown == &diff_flame_view ? "Findings" :
					      "Changes");
}

static void release(struct pane *pane)
{
	ranking_free(ranking_of(pane));
}

const struct pane_class diff_pane = {
	.size = sizeof(struct findings_pane),
	.views = { &changes_view, &diff_flame_view, &findings_view },
	.release = release,
	.act = act,
	.add_hints = add_hints,
};
