/* One graphed call as a tree that folds. */
#include <ttop/base/text.h>

#include "functions.h"
#include "ui/dialogs/inspector.h"

#define TIME_WIDTH 10
#define BAR_WIDTH 10
/* Deeper levels start folded. */
#define OPEN_LEVELS 2

struct node {
	struct graph_call call;
	size_t parent, end; /* @end is the first node that is not below it */
	bool folded;
};

struct graph_dialog {
	struct dialog dialog;
	struct event *event;
	VECTOR(struct node) nodes; /* in order of entry; the graphed function first */
	VECTOR(size_t) rows;
	uint64_t omitted;
	struct scroller scroller;
};

static struct graph_dialog *graph_of(struct dialog *dialog)
{
	return container_of(dialog, struct graph_dialog, dialog);
}

static void build_tree(struct graph_dialog *graph, const struct graph_calls *calls)
{
	uint64_t total_ns = event_role(graph->event, ROLE_DURATION).as.number;

	vector_push(
		&graph->nodes,
		(struct node){ { graph->event->type->name, 0, total_ns, calls->own_ns,
				 .returned = value_text(event_field(graph->event, "returned")) } });
	vector_for_each(call, calls)
		vector_push(&graph->nodes,
			    (struct node){ *call, call->caller == NO_CALLER ? 0 : call->caller + 1,
					   .folded = call->depth >= OPEN_LEVELS });
	for (size_t i = graph->nodes.count; i-- > 0;) {
		struct node *node = &graph->nodes.items[i],
			    *parent = &graph->nodes.items[node->parent];

		node->end = MAX(node->end, i + 1);
		parent->end = MAX(parent->end, node->end);
	}
	graph->omitted = calls->omitted;
}

/* Selects @wanted, or the folded node that hides it. */
static void list_rows(struct graph_dialog *graph, size_t wanted)
{
	graph->rows.count = 0;
	for (size_t i = 0; i < graph->nodes.count;) {
		if (i <= wanted)
			graph->scroller.selected = graph->rows.count;
		vector_push(&graph->rows, i);
		i = graph->nodes.items[i].folded ? graph->nodes.items[i].end : i + 1;
	}
}

static void add_time(struct text *line, enum style style, uint64_t ns)
{
	struct text time = { 0 };

	text_add_duration(&time, style, ns);
	text_pad(line, line->width + TIME_WIDTH - time.width);
	text_append(line, &time);
	text_free(&time);
}

static void add_share(struct text *line, uint64_t ns, uint64_t total_ns)
{
	text_add(line, STYLE_PLAIN, " ");
	text_add_bar(line, STYLE_WARNING,
		     total_ns ? (double)MIN(ns, total_ns) / (double)total_ns : 0, BAR_WIDTH);
	text_add(line, STYLE_PLAIN, " ");
}

static void add_name(struct text *line, const struct graph_call *call)
{
	text_add_outside(line, STYLE_KERNEL, call->name);
	if (!call->returned)
		return;
	text_add(line, STYLE_DIM, " = ");
	text_add_outside(line, strncmp(call->returned, "-E", 2) ? STYLE_PLAIN : STYLE_ERROR,
			 call->returned);
}

static void format_row(const struct graph_dialog *graph, size_t index, struct text *line)
{
	const struct node *node = &graph->nodes.items[index];
	size_t below = node->end - index - 1;

	add_time(line, STYLE_PLAIN, node->call.duration_ns);
	add_time(line, STYLE_DIM, node->call.own_ns);
	add_share(line, node->call.duration_ns, graph->nodes.items[0].call.duration_ns);
	text_pad(line, line->width + (int)node->call.depth * 2);
	text_printf(line, STYLE_DIM, "%s ",
		    below ? glyph(node->folded ? GLYPH_FOLDED : GLYPH_UNFOLDED) : " ");
	add_name(line, &node->call);
	if (below && node->folded)
		text_printf(line, STYLE_DIM, "  %zu call%s", below, plural(below));
}

static void draw(struct dialog *dialog, struct rect area)
{
	struct graph_dialog *graph = graph_of(dialog);
	struct document head = { 0 };
	struct text titles = { 0 };

	area = canvas_box(area, "Call graph");
	inspector_add_head(dialog->screen, graph->event, &head);
	if (graph->omitted)
		document_printf(&head, STYLE_WARNING, "The last %llu calls are left out.",
				(unsigned long long)graph->omitted);
	rect_take_top(&area, document_draw(&head, area));
	document_free(&head);
	text_printf(&titles, STYLE_PLAIN, "%*s%*s %*s   FUNCTION", TIME_WIDTH, "TOTAL", TIME_WIDTH,
		    "SELF", BAR_WIDTH, "");
	canvas_put(rect_take_top(&area, 1), 0, &titles, STYLE_HEADER);

	size_t end = scroller_fit(&graph->scroller, graph->rows.count, area.height);

	for (size_t row = graph->scroller.top; row < end; row++) {
		struct text line = { 0 };

		format_row(graph, graph->rows.items[row], &line);
		canvas_put(area, (int)(row - graph->scroller.top), &line,
			   row == graph->scroller.selected ? STYLE_SELECTED : STYLE_PLAIN);
	}
}

static void fold_or_unfold_all(struct graph_dialog *graph)
{
	bool all_shown = graph->rows.count == graph->nodes.count;

	vector_for_each(node, &graph->nodes)
		node->folded = all_shown && node->call.depth;
}

static bool handle_key(struct dialog *dialog, int key)
{
	struct graph_dialog *graph = graph_of(dialog);
	enum action action = action_of_key(key);
	size_t index = graph->rows.items[graph->scroller.selected];
	struct node *node = &graph->nodes.items[index];

	if (action == ACTION_LEFT && (node->folded || node->end == index + 1))
		index = node->parent;
	else if (action == ACTION_LEFT || action == ACTION_RIGHT || action == ACTION_OPEN)
		node->folded = action == ACTION_OPEN ? !node->folded : action == ACTION_LEFT;
	else if (action == ACTION_FOLD_ALL)
		fold_or_unfold_all(graph);
	else
		return scroller_act(&graph->scroller, action, graph->rows.count) ||
		       event_act(dialog->screen, graph->event, NULL, action);
	list_rows(graph, index);
	return true;
}

static void add_hints(struct dialog *dialog, struct hints *hints)
{
	hints_add(hints, ACTION_LEFT, "Fold");
	hints_add(hints, ACTION_RIGHT, "Unfold");
	hints_add(hints, ACTION_FOLD_ALL, "All");
	hints_add(hints, ACTION_SNAPSHOT, NULL);
	hints_add(hints, ACTION_BACK, NULL);
}

static void free_graph(struct dialog *dialog)
{
	struct graph_dialog *graph = graph_of(dialog);

	event_free(graph->event);
	vector_free(&graph->nodes);
	vector_free(&graph->rows);
	free(graph);
}

bool call_graph_open(struct screen *screen, const struct event *event)
{
	static const struct dialog_class class = { draw, handle_key, add_hints, free_graph };
	struct graph_calls calls = { 0 };

	if (!function_event_calls(event, &calls))
		return false;

	struct graph_dialog *graph = xnew(struct graph_dialog);

	/* The copy keeps alive the string that holds the calls' names. */
	graph->event = event_copy(event);
	build_tree(graph, &calls);
	list_rows(graph, 0);
	vector_free(&calls);
	dialog_open(screen, &graph->dialog, &class);
	return true;
}

void call_graph_summarise(const struct event *event, struct document *document)
{
	struct graph_calls calls = { 0 };

	function_event_calls(event, &calls);
	vector_for_each(call, &calls) {
		if (call->depth > 1)
			continue;

		struct text *line = document_add(document);

		add_time(line, STYLE_PLAIN, call->duration_ns);
		add_share(line, call->duration_ns, event_role(event, ROLE_DURATION).as.number);
		add_name(line, call);
	}
	vector_free(&calls);
}
