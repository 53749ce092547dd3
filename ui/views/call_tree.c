#include "call_tree.h"

#include <inttypes.h>
#include <ttop/base/escape.h>
#include <ttop/base/hash.h>

#define MAX_NODES 100000
#define MAX_LEAVES 200000

struct node_list {
	VECTOR_FIELDS(struct call_node *);
	const char *text;
};

void call_view_clear(struct view *view)
{
	struct call_view *calls = call_view_of(view);

	vector_for_each(node, &calls->nodes) {
		vector_free(&(*node)->children);
		free((*node)->label);
		free(*node);
	}
	vector_free(&calls->root.children);
	vector_free(&calls->nodes);
	vector_free(&calls->touched);
	event_copies_free(&calls->examples);
	vector_free(&calls->lines);
	map_free(&calls->by_key, NULL);
	map_free(&calls->leaves, NULL);
	*calls = (struct call_view){ *view, calls->callees_first };
}

bool call_view_needs_names(struct view *view)
{
	return true;
}

/* The child of @parent that @label names, made if need be. Empties @label. */
__attribute__((returns_nonnull)) static struct call_node *descend(struct call_view *calls,
								  struct call_node *parent,
								  struct buffer *label,
								  struct call_node model)
{
	uint64_t key = hash_add(hash_add(parent->key, model.role), hash_text(buffer_text(label)));
	struct call_node *node = map_get(&calls->by_key, key);

	if (!node && label->length) {
		node = xnew(struct call_node);
		*node = model;
		node->parent = parent;
		node->key = key;
		node->label = xstrdup(buffer_text(label));
		map_put(&calls->by_key, key, node);
		vector_push(&calls->nodes, node);
		vector_push(&parent->children, node);
	}
	buffer_clear(label);
	return node ? node : parent;
}

/* "openat ENOENT", unless the innermost function says the same. */
static void label_event(const struct event *event, struct buffer *label)
{
	const char *name = event->type->name, *error = value_text(event_role(event, ROLE_ERRNO));
	struct stack_line line = { 0 };

	if (name && stack_next_line(event->stack, &line) && line.name->symbol &&
	    !strcmp(line.name->symbol, name) && !error)
		return;
	escape_c_string(label, name ? name : event->type->kind);
	buffer_add_text(label, error ? " " : "");
	escape_c_string(label, error ? error : "");
}

/* The path has the process, the frames from the outermost in, and the event; or the reverse. */
static struct call_node *add_path(struct call_view *calls, const struct event *event)
{
	struct call_node *node = &calls->root;
	struct buffer label = { 0 };

	calls->lines.count = 0;
	for (struct stack_line line = { 0 }; stack_next_line(event->stack, &line);)
		vector_push(&calls->lines, line);
	for (size_t step = 0, last = calls->lines.count + 1; step <= last; step++) {
		size_t place = calls->callees_first ? step : last - step;
		struct call_node model = { .example = event,
					   .role = place ? CALL_PROCESS : CALL_EVENT };

		if (!place) {
			label_event(event, &label);
		} else if (place == last) {
			escape_c_string(&label, event->task ? event->task->comm : "");
		} else {
			model.line = calls->lines.items[place - 1];
			model.role = model.line.frame->location->kernel ? CALL_KERNEL : CALL_USER;
			text_format_function(&label, &model.line);
		}
		node = descend(calls, node, &label, model);
	}
	buffer_free(&label);
	return node;
}

static struct call_node *add_leaf(struct call_view *calls, const struct event *event)
{
	size_t known = calls->nodes.count;
	struct buffer label = { 0 };
	struct call_node *leaf;

	if (known >= MAX_NODES) {
		buffer_add_text(&label, "[more callchains than the tree holds]");
		leaf = descend(calls, &calls->root, &label,
			       (struct call_node){ .role = CALL_ROOT });
		buffer_free(&label);
		return leaf;
	}

	struct event *copy = event_copy(event);

	leaf = add_path(calls, copy);
	if (calls->nodes.count > known)
		vector_push(&calls->examples, copy);
	else
		event_free(copy);
	return leaf;
}

__attribute__((returns_nonnull)) static struct call_node *leaf_of(struct call_view *calls,
								  const struct event *event)
{
	uint64_t key = hash_add(event->stack ? event->stack->code_hash : 0, event->type->id);

	key = hash_add(key, value_hash(event_role(event, ROLE_ERRNO)));
	key = hash_add(key, event->task ? hash_bytes(event->task->comm, COMM_SIZE) : 0);

	struct call_node *leaf = map_get(&calls->leaves, key);

	if (leaf)
		return leaf;
	if (calls->leaves.count == MAX_LEAVES)
		map_free(&calls->leaves, NULL);
	leaf = add_leaf(calls, event);
	map_put(&calls->leaves, key, leaf);
	return leaf;
}

void call_view_add(struct view *view, const struct event *event, uint64_t number)
{
	if (event->flags & EVENT_GAP)
		return;

	struct call_node *leaf = leaf_of(call_view_of(view), event);

	if (!leaf->uncounted++)
		vector_push(&call_view_of(view)->touched, leaf);
}

void call_view_settle(struct view *view)
{
	struct call_view *calls = call_view_of(view);

	vector_for_each(leaf, &calls->touched) {
		uint64_t uncounted = (*leaf)->uncounted;

		(*leaf)->uncounted = 0;
		for (struct call_node *node = *leaf; node; node = node->parent)
			node->total += uncounted;
	}
	calls->touched.count = 0;
}

void call_view_describe(struct view *view, struct text *line)
{
	text_add(line, STYLE_PLAIN,
		 call_view_of(view)->callees_first ? ", callees first" : ", callers first");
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

static int compare_totals(const void *a, const void *b)
{
	const struct call_node *first = *(struct call_node *const *)a;
	const struct call_node *second = *(struct call_node *const *)b;

	return first->total != second->total ? COMPARE(second->total, first->total) :
					       strcmp(first->label, second->label);
}

void call_node_sort_by_total(struct call_node *node)
{
	vector_sort(&node->children, compare_totals);
}

double call_node_share(const struct call_view *calls, const struct call_node *node)
{
	return (double)node->total / (double)MAX(calls->root.total, 1);
}

static void save_children(const struct call_view *calls, struct call_node *node, int indent,
			  struct buffer *out)
{
	bool branches = node->children.count > 1 || !node->parent;

	call_node_sort_by_total(node);
	vector_for_each(child, &node->children) {
		buffer_printf(out, "%9" PRIu64 " %5.1f%%  %*s%s%s\n", (*child)->total,
			      100 * call_node_share(calls, *child), indent, "",
			      branches ? "- " : "", (*child)->label);
		save_children(calls, *child, indent + 2 * branches, out);
	}
}

void call_view_save(struct view *view, struct buffer *out)
{
	buffer_add_text(out, "    COUNT  SHARE  CALLCHAIN\n");
	save_children(call_view_of(view), &call_view_of(view)->root, 0, out);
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

	list_below(&calls->root, &list);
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
	calls->callees_first = !calls->callees_first;
	view_rescan(&calls->view);
}

static bool passes_through(const struct scope *scope, const struct event *event, uint64_t number)
{
	const struct call_node *node = leaf_of(call_view_of(scope->parent), event);

	while (node && node->key != scope->key)
		node = node->parent;
	return node;
}

void call_view_drill_down(struct call_view *calls, const struct call_node *node)
{
	char *title = xasprintf("events of %s", node->label ? node->label : "all");

	pane_drill_down(calls->view.pane,
			&(struct scope){ passes_through, &calls->view, node->key }, title);
	free(title);
}
