#include <stdio.h>
#include <ttop/sources/counters.h>
#include <ttop/sources/probes.h>

#include "counts_view.h"
#include "ui/dialogs/common.h"

extern const struct pane_class counters_pane;

/* NULL unless this run has probes. Their names in tracefs are not those that the user knows. */
static struct probe_overview *own_probes(struct pane *pane)
{
	const struct pane *probes = screen_pane(pane->screen, SOURCE_PROBES);

	return probes && probes->status.state != SOURCE_OFF ? probes_overview(probes->source) :
							      NULL;
}

/* Either "group/name" or "group:name". */
static const struct probe_row *find_probe(const struct probe_overview *probes, const char *name)
{
	size_t group = strcspn(name, ":/");

	for (size_t i = 0; probes && name[group] && i < probes->rows.count; i++) {
		const struct probe_row *row = &probes->rows.items[i];

		if (row->event && !strncmp(row->label, name, group) && row->label[group] == '/' &&
		    !strcmp(row->label + group + 1, name + group + 1))
			return row;
	}
	return NULL;
}

static int parse_names(struct pane *pane, const char *text, struct counter_list *counters,
		       struct error *err)
{
	struct probe_overview *probes = own_probes(pane);
	char *list = xstrdup(text), *rest = list;
	struct buffer others = { 0 };
	int result = 0;

	while (rest && !result) {
		const char *name = strsep(&rest, ",");
		const struct probe_row *probe = find_probe(probes, name + strspn(name, " "));

		if (!probe)
			buffer_printf(&others, "%s%s", others.length ? "," : "", name);
		else if (!(result = counters_parse(probe->event, counters, err)))
			snprintf(counters->items[counters->count - 1].name, COUNTER_NAME_SIZE, "%s",
				 probe->label);
	}
	if (!result && (others.length || !counters->count))
		result = counters_parse(buffer_text(&others), counters, err);
	buffer_free(&others);
	free(list);
	shared_put(probes);
	return result;
}

static size_t complete_name(void *context, const char *text, struct name_list *words)
{
	struct probe_overview *probes = own_probes(context);
	const char *comma = strrchr(text, ',');

	for (size_t i = 0; probes && i < probes->rows.count; i++)
		if (probes->rows.items[i].event)
			name_list_add(words, probes->rows.items[i].label);
	shared_put(probes);
	counters_list_names(words);
	return comma ? comma + 1 - text + strspn(comma + 1, " ") : 0;
}

static int add_counters(void *context, const char *text, size_t *column, struct error *err)
{
	struct pane *pane = context;
	struct counter_list counters = { 0 };

	*column = NO_COLUMN;
	if (parse_names(pane, text, &counters, err)) {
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
	.size = sizeof(struct pane),
	.views = { &counts_view },
	.describe_empty = describe_empty,
	.act = act,
	.add_hints = add_hints,
	.extra_format = { "perf.data", ".data", perf_data_save },
};
