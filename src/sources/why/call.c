#include "call.h"

#include <ttop/sources/why.h>

#define NO_NODE SIZE_MAX

struct path_entry {
	const struct kernel_function *function;
	bool machinery;
};

struct path {
	VECTOR_FIELDS(struct path_entry);
};

static bool has_trait(const struct kernel_function *function, unsigned int traits)
{
	return function && function->traits & traits;
}

/*
 * Makes @path end with the caller of @step. Names count only where the path breaks, since perf's
 * and BPF's own system calls fail too.
 */
static void return_to_caller(struct path *path, const struct call_step *step)
{
	const struct kernel_function *caller = step->caller;
	bool hidden = has_trait(caller, CODE_TRAMPOLINE);

	/* A function that the entry point tail-calls returns directly to the dispatcher. */
	if (has_trait(caller, CODE_DISPATCHER)) {
		path->count = 1;
		return;
	}
	for (size_t depth = path->count; depth && !hidden; depth--) {
		if (path->items[depth - 1].function == caller) {
			path->count = depth;
			return;
		}
	}
	while (path->count > 1 && path->items[path->count - 1].machinery)
		path->count--;

	bool machinery = !caller || has_trait(hidden ? step->function : caller, CODE_MACHINERY);

	vector_push(path, (struct path_entry){ caller, machinery });
}

void call_drop_machinery(struct call *call)
{
	struct path path = { 0 };
	size_t kept = 0;

	vector_for_each(step, &call->steps) {
		if (path.count)
			return_to_caller(&path, step);

		bool machinery = path.count && path.items[path.count - 1].machinery;

		vector_push(&path, (struct path_entry){ step->function, machinery });
		if (!machinery)
			call->steps.items[kept++] = *step;
	}
	call->steps.count = kept;
	vector_free(&path);
}

/* One run of a watched function. */
struct node {
	const struct kernel_function *function;
	const struct call_edge *exit; /* NULL if its return was not seen */
	size_t parent;
};

struct tree {
	VECTOR_FIELDS(struct node); /* in order of entry */
};

static void build_tree(const struct call *call, struct tree *tree)
{
	size_t current = NO_NODE;

	vector_for_each(edge, &call->edges) {
		if (!edge->is_return) {
			vector_push(tree, (struct node){ edge->function, NULL, current });
			current = tree->count - 1;
			continue;
		}

		size_t node = current;

		while (node != NO_NODE && tree->items[node].function != edge->function)
			node = tree->items[node].parent;
		if (node == NO_NODE)
			continue;
		tree->items[node].exit = edge;
		current = tree->items[node].parent;
	}
}

static bool returned_errno(const struct node *node, int number)
{
	if (!node->exit)
		return false;
	if (node->function->result == RESULT_64_BITS)
		return (int64_t)node->exit->value == -number;
	return (int32_t)node->exit->value == -number;
}

/* After a tail call, both functions have the same return address. */
static bool called_directly(const struct node *child, const struct node *parent)
{
	return child->exit->caller == parent->function ||
	       child->exit->return_address == parent->exit->return_address;
}

/*
 * The last callee of @parent that returned the errno to someone who can pass it on: the same value
 * below a function such as printk is chance. Sets @unsure if a later callee's return was missed.
 */
static size_t find_failed_callee(const struct tree *tree, size_t parent, int number, bool *unsure)
{
	*unsure = false;
	for (size_t i = tree->count; i-- > parent + 1;) {
		const struct node *child = &tree->items[i];

		if (child->parent != parent)
			continue;
		*unsure = *unsure || !child->exit;
		if (returned_errno(child, number) &&
		    (called_directly(child, &tree->items[parent]) ||
		     (child->exit->caller && child->exit->caller->result != RESULT_NO_ERRNO)))
			return i;
	}
	return NO_NODE;
}

static bool was_watched(const struct call *call, const struct kernel_function *function)
{
	return function->watched_ns && function->watched_ns <= call->start_ns;
}

/* Whether the last run of @function may have got its result from a function that was not watched.
 */
static bool calls_unwatched(const struct call *call, const struct kernel_function *function)
{
	for (size_t i = call->steps.count; i-- > 0 && call->steps.items[i].function != function;) {
		const struct call_step *step = &call->steps.items[i];

		if ((step->caller == function ||
		     has_trait(step->caller, CODE_TRAMPOLINE | CODE_DISPATCHER)) &&
		    step->function->result != RESULT_NO_ERRNO && !was_watched(call, step->function))
			return true;
	}
	return false;
}

static void add_name(struct buffer *names, const char *name)
{
	buffer_add(names, name, strlen(name) + 1);
}

static void add_chain(const struct tree *tree, size_t innermost, size_t root, struct buffer *names)
{
	for (size_t i = innermost; i != root; i = tree->items[i].parent) {
		add_name(names, tree->items[i].function->name);
		if (!called_directly(&tree->items[i], &tree->items[tree->items[i].parent]))
			add_name(names, WHY_GAP);
	}
	add_name(names, tree->items[root].function->name);
}

bool call_find_origin(const struct call *call, int number, struct buffer *names)
{
	const struct kernel_function *entry_point = call->steps.items[0].function;
	struct tree tree = { 0 };
	size_t root = 0;
	bool unsure = false, found = false;

	build_tree(call, &tree);
	while (root < tree.count && tree.items[root].function != entry_point)
		root++;
	if (was_watched(call, entry_point) && root < tree.count &&
	    returned_errno(&tree.items[root], number)) {
		size_t innermost = root;

		for (size_t next;
		     (next = find_failed_callee(&tree, innermost, number, &unsure)) != NO_NODE;)
			innermost = next;
		found = !calls_unwatched(call, tree.items[innermost].function);
		if (found && unsure)
			add_name(names, WHY_GAP);
		if (found)
			add_chain(&tree, innermost, root, names);
	}
	vector_free(&tree);
	return found;
}
