/* Pane 3: calls of kernel functions. */
#include <ttop/kernel/tracefs.h>

#include "functions.h"
#include "ui/dialogs/inspector.h"

struct functions_state {
	struct pane pane;
	bool checked;
	struct job *check;
	struct error refusal; /* why this machine cannot trace functions; may be empty */
};

static struct functions_state *state_of(struct pane *pane)
{
	return container_of(pane, struct functions_state, pane);
}

#define COLUMN_FUNCTION                                      \
	{                                                    \
		{ "FUNCTION", 10, 40 }, "name", STYLE_KERNEL \
	}
#define COLUMN_PARENT                                        \
	{                                                    \
		{ "CALLED BY", 10, 0 }, "parent", STYLE_CODE \
	}

static const struct event_column columns[] = {
	COLUMN_TIME,
	COLUMN_THREAD,
	COLUMN_CONTAINER,
	{ { "CPU", 3, 4, .align_right = true, .drop_rank = 3 }, "cpu", STYLE_DIM },
	COLUMN_FUNCTION,
	{ { "CALLED BY", 10, 0 }, "parent", STYLE_CODE, .shows_repeats = true },
	{ { "TOOK", 4, 9, .align_right = true, .drop_rank = 1, .hides_if_empty = true },
	  "duration_ns" },
	{ { NULL } },
};

static const struct grouping groupings[] = {
	{ "caller", { COLUMN_FUNCTION, COLUMN_PARENT } },
	{ "function", { COLUMN_FUNCTION } },
	{ "process", { COLUMN_COMM, COLUMN_PID, COLUMN_FUNCTION } },
	{ NULL },
};

static bool has_patterns(struct pane *pane)
{
	struct function_choice choice = functions_copy_choice(pane->source);
	bool any =
		choice.patterns[FUNCTIONS_TRACED].count || choice.patterns[FUNCTIONS_GRAPHED].count;

	function_choice_free(&choice);
	return any;
}

static void describe_state(struct pane *pane, struct text *line)
{
	struct function_choice choice = functions_copy_choice(pane->source);

	if (functions_overloaded(pane->source)) {
		text_separate(line);
		text_add(line, STYLE_ERROR, "stopped: too many calls");
	}
	for (enum function_role role = 0; role < FUNCTION_ROLE_COUNT; role++) {
		if (!choice.patterns[role].count)
			continue;
		text_separate(line);
		text_add(line, STYLE_PLAIN, function_role_verb(role));
		vector_for_each(pattern, &choice.patterns[role]) {
			text_add(line, STYLE_PLAIN, " ");
			text_add_outside(line, STYLE_KERNEL, *pattern);
		}
	}
	if (choice.limits.levels)
		text_printf(line, STYLE_DIM, ", depth %u", choice.limits.levels - 1);
	if (choice.limits.least_ns) {
		text_add(line, STYLE_DIM, ", from ");
		text_add_duration(line, STYLE_DIM, choice.limits.least_ns);
	}
	function_choice_free(&choice);
}

static void check_kernel(void *context)
{
	tracing_check(TRACING_FUNCTIONS, context);
}

static void take_refusal(void *owner, void *context)
{
	struct functions_state *state = owner;

	if (!state)
		return;
	state->refusal = *(const struct error *)context;
	state->check = NULL;
}

static void release(struct pane *pane)
{
	job_disown(state_of(pane)->check);
}

static void describe_empty(struct pane *pane, struct document *document)
{
	static const struct job_class check = { JOB_OWN_THREAD, check_kernel, take_refusal, free };
	struct functions_state *state = state_of(pane);

	if (!state->checked && !pane_is_recorded(pane))
		state->check = job_start(pane->screen, &check, state, xnew(struct error));
	state->checked = true;
	if (pane->status.state == SOURCE_FAILED)
		return;
	if (state->refusal.text[0]) {
		document_printf(document, STYLE_ERROR, "%s", state->refusal.text);
	} else if (has_patterns(pane)) {
		document_printf(document, STYLE_PLAIN,
				"The target has not called these functions yet.");
	} else {
		document_printf(document, STYLE_PLAIN,
				"Press a to trace a kernel function, and see who calls it.");
		document_printf(
			document, STYLE_PLAIN,
			"Press c to see what a kernel function calls, and how long that takes.");
	}
}

static bool act(struct pane *pane, enum action action)
{
	if (action != ACTION_ADD && action != ACTION_GRAPH && action != ACTION_DELETE)
		return false;
	if (pane_is_recorded(pane))
		screen_notice(pane->screen, "This is a recording: nothing can be traced in it.");
	else if (action != ACTION_DELETE)
		functions_open_adder(pane,
				     action == ACTION_ADD ? FUNCTIONS_TRACED : FUNCTIONS_GRAPHED);
	else if (has_patterns(pane))
		functions_open_remover(pane);
	else
		screen_notice(pane->screen, "No function is traced. Press a to add one.");
	return true;
}

static void add_hints(struct pane *pane, struct hints *hints)
{
	hints_add(hints, ACTION_ADD, NULL);
	hints_add(hints, ACTION_GRAPH, NULL);
	if (has_patterns(pane))
		hints_add(hints, ACTION_DELETE, NULL);
}

static void describe_event(struct pane *pane, const struct event *event, bool brief,
			   struct document *document)
{
	call_graph_summarise(event, document);
}

static void inspect(struct pane *pane, const struct event *event)
{
	if (!call_graph_open(pane->screen, event))
		inspector_open_shared(pane->screen, event);
}

const struct pane_class functions_pane = {
	.starts_by_adding = true,
	.size = sizeof(struct functions_state),
	.columns = columns,
	.groupings = groupings,
	.release = release,
	.describe_state = describe_state,
	.describe_empty = describe_empty,
	.act = act,
	.add_hints = add_hints,
	.describe_event = describe_event,
	.inspect = inspect,
};
