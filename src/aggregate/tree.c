#include <inttypes.h>
#include <ttop/aggregate/tree.h>
#include <ttop/base/escape.h>
#include <ttop/base/hash.h>
#include <ttop/process/task.h>

#define MAX_LEAVES 200000

void tree_init(struct tree *tree, const char *sum, bool callees_first)
{
	*tree = (struct tree){ callees_first, weight_of(sum) };
	tree->weight.skips_negative = true;
}

void tree_free(struct tree *tree)
{
	vector_for_each(node, &tree->nodes) {
		vector_free(&(*node)->children);
		free((*node)->label);
		free(*node);
	}
	vector_for_each(example, &tree->examples)
		event_free(*example);
	vector_free(&tree->root.children);
	vector_free(&tree->nodes);
	vector_free(&tree->touched);
	vector_free(&tree->examples);
	vector_free(&tree->lines);
	vector_free(&tree->calls);
	vector_free(&tree->callees);
	map_free(&tree->by_key, NULL);
	map_free(&tree->leaves, NULL);
	weight_free(&tree->weight);
}

static uint64_t child_key(const struct call_node *parent, enum call_role role, struct buffer *label)
{
	return hash_add(hash_add(parent->key, role), hash_text(buffer_text(label)));
}

struct call_node *tree_descend(struct tree *tree, struct call_node *parent, struct buffer *label,
			       struct call_node model)
{
	uint64_t key = child_key(parent, model.role, label);

	/* Python's names, such as __init__ or <module>, are unique only within their file. */
	if (model.line.frame && model.line.frame->location->language == LANGUAGE_PYTHON)
		key = hash_add(key, hash_text(model.line.name->file));

	struct call_node *node = map_get(&tree->by_key, key);

	if (!node && label->length) {
		node = xnew(struct call_node);
		*node = model;
		node->parent = parent;
		node->key = key;
		node->label = xstrdup(buffer_text(label));
		map_put(&tree->by_key, key, node);
		vector_push(&tree->nodes, node);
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

static struct call_node *add_path(struct tree *tree, const struct event *event)
{
	struct call_node *node = &tree->root;
	struct buffer label = { 0 };
	bool is_lost = event->flags & EVENT_LOST_ROWS;

	tree->lines.count = 0;
	for (struct stack_line line = { 0 }; stack_next_line(event->stack, &line);)
		if (!tree->folds_runtime || !stack_frame_is_runtime(event->stack, line.frame))
			vector_push(&tree->lines, line);
	for (size_t step = 0, last = tree->lines.count + is_lost + 1; step <= last; step++) {
		size_t place = tree->callees_first ? step : last - step;
		struct call_node model = { .example = event,
					   .role = place ? CALL_PROCESS : CALL_EVENT };

		if (!place) {
			label_event(event, &label);
		} else if (place == last) {
			escape_c_string(&label, event->task ? event->task->comm : "");
		} else if (place > tree->lines.count) {
			model = (struct call_node){ .role = CALL_NOTE };
			buffer_add_text(&label, "[lost]");
		} else {
			model.line = tree->lines.items[place - 1];
			model.role = model.line.frame->location->kernel ? CALL_KERNEL : CALL_USER;
			stack_format_function(&label, &model.line);
		}
		node = tree_descend(tree, node, &label, model);
	}
	buffer_free(&label);
	return node;
}

struct call_node *tree_overflow(struct tree *tree)
{
	struct buffer label = { 0 };

	buffer_add_text(&label, "[more callchains than the tree holds]");
	tree->overflow =
		tree_descend(tree, &tree->root, &label, (struct call_node){ .role = CALL_NOTE });
	buffer_free(&label);
	return tree->overflow;
}

static struct call_node *add_leaf(struct tree *tree, const struct event *event)
{
	size_t known = tree->nodes.count;

	if (known >= TREE_MAX_NODES)
		return tree_overflow(tree);

	struct event *copy = event_copy(event);
	struct call_node *leaf = add_path(tree, copy);

	if (tree->nodes.count > known)
		vector_push(&tree->examples, copy);
	else
		event_free(copy);
	return leaf;
}

__attribute__((returns_nonnull)) static struct call_node *tree_leaf(struct tree *tree,
								    const struct event *event)
{
	uint64_t key = hash_add(event->stack ? event->stack->code_hash : 0, event->type->id);

	key = hash_add(key, value_hash(event_role(event, ROLE_ERRNO)));
	key = hash_add(key, event->task ? hash_bytes(event->task->comm, COMM_SIZE) : 0);

	struct call_node *leaf = map_get(&tree->leaves, key);

	if (leaf)
		return leaf;
	if (tree->leaves.count == MAX_LEAVES)
		map_free(&tree->leaves, NULL);
	leaf = add_leaf(tree, event);
	map_put(&tree->leaves, key, leaf);
	return leaf;
}

/* A full tree leaves a new function's time to @parent. */
static struct call_node *descend_by_name(struct tree *tree, struct call_node *parent,
					 const char *name, enum call_role role)
{
	struct buffer label = { 0 };
	struct call_node *node;

	escape_c_string(&label, name ?: "");
	if (tree->nodes.count < TREE_MAX_NODES)
		node = tree_descend(tree, parent, &label, (struct call_node){ .role = role });
	else
		node = map_get(&tree->by_key, child_key(parent, role, &label)) ?: parent;
	buffer_free(&label);
	return node;
}

static struct call_node *callee_first_path(struct tree *tree, const struct event *event,
					   size_t call)
{
	struct call_node *node = &tree->root;

	for (; call != NO_CALLER; call = tree->calls.items[call].caller)
		node = descend_by_name(tree, node, tree->calls.items[call].name, CALL_KERNEL);
	node = descend_by_name(tree, node, event->type->name, CALL_KERNEL);
	return descend_by_name(tree, node, event->task ? event->task->comm : NULL, CALL_PROCESS);
}

/* Fills the tree's calls and callees. False unless the event is a call graph, weighed by time. */
static bool find_callees(struct tree *tree, const struct event *event, struct call_node *leaf)
{
	tree->callees.count = 0;
	if (!function_event_calls(event, &tree->calls) || !tree->weight.field.name ||
	    !field_is_time(tree->weight.field.name))
		return false;
	for (size_t i = 0; i < tree->calls.count; i++) {
		const struct graph_call *call = &tree->calls.items[i];
		struct call_node *caller =
			call->caller == NO_CALLER ? leaf : tree->callees.items[call->caller];

		vector_push(&tree->callees,
			    tree->callees_first ?
				    callee_first_path(tree, event, i) :
				    descend_by_name(tree, caller, call->name, CALL_KERNEL));
	}
	return true;
}

static void add_to_path(struct tree *tree, struct call_node *leaf, const struct amount *amount)
{
	if (!leaf->pending.count && !leaf->pending.sum)
		vector_push(&tree->touched, leaf);
	amount_add(&leaf->pending, amount);
}

/* Below its caller, whose time includes it, a callee counts for its own node alone. */
static void add_callees(struct tree *tree, const struct call_node *leaf)
{
	for (size_t i = 0; i < tree->calls.count; i++) {
		const struct graph_call *call = &tree->calls.items[i];
		struct call_node *node = tree->callees.items[i];

		if (tree->callees_first)
			add_to_path(tree, node, &(struct amount){ 1, 0, call->own_ns });
		else if (node !=
			 (call->caller == NO_CALLER ? leaf : tree->callees.items[call->caller]))
			amount_add(&node->total, &(struct amount){ 1, 0, call->duration_ns });
	}
}

void tree_add(struct tree *tree, const struct event *event)
{
	struct amount amount;

	if (!weight_measure(&tree->weight, event, &amount) || (!amount.count && !amount.sum))
		return;

	struct call_node *leaf = tree_leaf(tree, event);

	if (find_callees(tree, event, leaf)) {
		add_callees(tree, leaf);
		amount.sum = tree->callees_first ? tree->calls.own_ns : amount.sum;
	}
	add_to_path(tree, leaf, &amount);
}

bool tree_passes_through(struct tree *tree, const struct event *event, uint64_t key)
{
	struct call_node *leaf = tree_leaf(tree, event);

	find_callees(tree, event, leaf);
	vector_push(&tree->callees, leaf);
	vector_for_each(end, &tree->callees)
		for (const struct call_node *node = *end; node; node = node->parent)
			if (node->key == key)
				return true;
	return false;
}

void tree_settle(struct tree *tree)
{
	vector_for_each(leaf, &tree->touched) {
		struct amount pending = (*leaf)->pending;

		(*leaf)->pending = (struct amount){ 0 };
		for (struct call_node *node = *leaf; node; node = node->parent)
			amount_add(&node->total, &pending);
	}
	tree->touched.count = 0;
}

static int compare_nodes(const void *a, const void *b, void *weight)
{
	const struct call_node *first = *(struct call_node *const *)a;
	const struct call_node *second = *(struct call_node *const *)b;
	int order = amount_compare(weight, &first->total, &second->total);

	return order ? order : strcmp(first->label, second->label);
}

void tree_sort_children(struct tree *tree, struct call_node *node)
{
	if (node->children.count > 1)
		qsort_r(node->children.items, node->children.count, sizeof(struct call_node *),
			compare_nodes, &tree->weight);
}

double tree_share(const struct tree *tree, const struct call_node *node)
{
	long double whole = weight_size(&tree->weight, &tree->root.total);

	return (double)(weight_size(&tree->weight, &node->total) / MAX(whole, 1));
}

static void format_children(struct tree *tree, struct call_node *node, int indent,
			    struct buffer *out)
{
	bool branches = node->children.count > 1 || !node->parent;

	tree_sort_children(tree, node);
	vector_for_each(child, &node->children) {
		buffer_printf(out, "%9" PRIu64 " ", (*child)->total.count);
		if (tree->weight.field.name) {
			struct buffer sum = { 0 };

			weight_format(&sum, &tree->weight, (*child)->total.sum, false);
			buffer_printf(out, "%12s ", buffer_text(&sum));
			buffer_free(&sum);
		}
		buffer_printf(out, "%5.1f%%  %*s%s%s\n", 100 * tree_share(tree, *child), indent, "",
			      branches ? "- " : "", (*child)->label);
		format_children(tree, *child, indent + 2 * branches, out);
	}
}

void tree_format(struct tree *tree, struct buffer *out)
{
	buffer_printf(out, "    COUNT%s  SHARE  CALLCHAIN\n",
		      tree->weight.field.name ? "          SUM" : "");
	format_children(tree, &tree->root, 0, out);
}
