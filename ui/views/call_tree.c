#include "call_tree.h"

#include "ui/widgets/folding.h"

struct node_list {
	VECTOR_FIELDS(struct call_node *);
	const char *text;
};

void call_view_init(struct view *view, bool callees_first)
{
	struct tree *tree = &call_view_of(view)->tree;

	tree_init(tree, view->pane->sum, callees_first);
	tree->weight.counts_interim = pane_shows_time(view->pane);
	tree->folds_runtime = runtime_is_folded();
}

void call_view_follow_folding(struct view *view)
{
	if (call_view_of(view)->tree.folds_runtime == runtime_is_folded())
		return;
	view_rescan(view);
	screen_invalidate(view->pane->screen);
}

void call_view_clear(struct view *view)
{
	struct call_view *calls = call_view_of(view);

	tree_free(&calls->tree);
	call_view_init(view, calls->tree.callees_first);
	calls->selected = NULL;
}

bool call_view_needs_names(struct view *view)
{
	return true;
}

void call_view_add(struct view *view, const struct event *event, uint64_t number)
{
	tree_add(&call_view_of(view)->tree, event);
}

void call_view_settle(struct view *view)
{
	tree_settle(&call_view_of(view)->tree);
}

void call_view_describe(struct view *view, struct text *line)
{
	text_add(line, STYLE_PLAIN,
		 call_view_of(view)->tree.callees_first ? ", callees first" : ", callers first");
	if (call_view_of(view)->tree.weight.negative)
		text_add(line, STYLE_WARNING, ", negatives as 0");
}

const struct event *call_view_selected_frame(struct view *view, struct stack_line *line)
{
	const struct call_node *node = call_view_of(view)->selected;

	if (!node || !node->line.frame)
		return NULL;
	*line = node->line;
	return node->example;
}

void call_view_format_like(struct view *view, struct buffer *filter)
{
	const struct call_node *node = call_view_of(view)->selected;
	const char *field = "stack", *text = NULL, *error = NULL;

	if (!node || !node->example)
		return;
	if (node->role == CALL_PROCESS) {
		field = "comm";
		text = node->example->task->comm;
	} else if (node->role == CALL_EVENT) {
		field = "name";
		text = node->example->type->name;
		error = value_text(event_role(node->example, ROLE_ERRNO));
	} else {
		text = node->line.name->symbol;
	}
	if (text)
		filter_format_term(filter, field, text, strlen(text));
	if (text && error) {
		buffer_add_text(filter, " and ");
		filter_format_term(filter, "errno", error, strlen(error));
	}
}

void call_view_save(struct view *view, struct buffer *out)
{
	tree_format(&call_view_of(view)->tree, out);
}

static void list_below(struct call_node *node, struct node_list *list)
{
	vector_for_each(child, &node->children) {
		vector_push(list, *child);
		list_below(*child, list);
	}
}

static bool node_matches(void *context, size_t index)
{
	const struct node_list *list = context;

	return strcasestr(list->items[index]->label, list->text);
}

bool call_view_find(struct view *view, const char *text, int direction)
{
	struct call_view *calls = call_view_of(view);
	struct node_list list = { .text = text };
	struct scroller place = { 0 };

	list_below(&calls->tree.root, &list);
	for (size_t i = 0; i < list.count; i++)
		if (list.items[i] == calls->selected)
			place.selected = i;

	bool found =
		list.count && scroller_find(&place, list.count, direction, node_matches, &list);

	if (found) {
		calls->selected = list.items[place.selected];
		for (struct call_node *above = calls->selected->parent; above;
		     above = above->parent)
			above->fold = FOLD_OPEN;
	}
	vector_free(&list);
	return found;
}

void call_view_invert(struct call_view *calls)
{
	calls->tree.callees_first = !calls->tree.callees_first;
	view_rescan(&calls->view);
}

static bool passes_through(const struct scope *scope, const struct event *event, uint64_t number)
{
	return tree_passes_through(&call_view_of(scope->parent)->tree, event, scope->key);
}

void call_view_drill_down(struct call_view *calls, const struct call_node *node)
{
	char *title = xasprintf("events of %s", node->label ? node->label : "all");

	pane_drill_down(calls->view.pane,
			&(struct scope){ passes_through, &calls->view, node->key }, title);
	free(title);
}
