#include <ttop/sources/counters.h>

#include "counts_view.h"
#include "ui/dialogs/common.h"

extern const struct pane_class counters_pane;

static size_t complete_name(void *context, const char *text, struct name_list *words)
{
	const char *comma = strrchr(text, ',');

	counters_list_names(words);
	return comma ? comma + 1 - text + strspn(comma + 1, " ") : 0;
}

static int add_counters(void *context, const char *text, size_t *column, struct error *err)
{
	struct pane *pane = context;
	struct counter_list counters = { 0 };

	*column = NO_COLUMN;
	if (counters_parse(text, &counters, err)) {
		vector_free(&counters);
		return -1;
	}
	counters_add(pane->source, &counters);
	if (pane->status.state != SOURCE_RUNNING && !engine_status(pane->engine).ended)
		engine_switch_source(pane->engine, SOURCE_COUNTERS, true);
	return 0;
}

static void change_counters(struct pane *pane, enum action action)
{
	const char *selected = counts_view_selected(pane_view(pane));

	if (pane_is_recorded(pane))
		screen_notice(pane->screen, "This is a recording: its counters cannot be changed.");
	else if (action == ACTION_ADD)
		prompt_open(pane->screen,
			    &(struct prompt_options){ .label = "Count (Tab completes)",
						      .context = pane,
						      .accept = add_counters,
						      .complete = complete_name });
	else if (selected)
		counters_remove(pane->source, selected);
}

static bool act(struct pane *pane, enum action action)
{
	if (action == ACTION_ADD || action == ACTION_DELETE)
		change_counters(pane, action);
	else if (action == ACTION_VIEW || action == ACTION_PREVIOUS_VIEW)
		counts_view_cycle(pane_view(pane), action == ACTION_VIEW ? 1 : -1);
	else
		return false;
	return true;
}

static void add_hints(struct pane *pane, struct hints *hints)
{
	hints_add(hints, ACTION_VIEW, "Total/CPU/thread");
	if (pane_is_recorded(pane))
		return;
	hints_add(hints, ACTION_ADD, NULL);
	hints_add(hints, ACTION_DELETE, NULL);
}

static void describe_empty(struct pane *pane, struct document *document)
{
	if (pane_is_recorded(pane))
		document_printf(document, STYLE_PLAIN, "This recording has no counters.");
	else if (pane->status.state == SOURCE_RUNNING)
		document_printf(document, STYLE_PLAIN,
				"Counting. The first interval is not over yet.");
	else
		document_printf(document, STYLE_PLAIN,
				"x counts CPU time, context switches, page faults, cycles and "
				"instructions. a adds another counter, tracepoint or probe.");
}

const struct pane_class counters_pane = {
	.title = "Counters",
	.source = SOURCE_COUNTERS,
	.size = sizeof(struct pane),
	.views = { &counts_view },
	.describe_empty = describe_empty,
	.act = act,
	.add_hints = add_hints,
	.extra_format = { "perf.data", ".data", perf_data_save },
};
