#include "mapping_tree.h"
#include <ttop/base/hash.h>
#include <ttop/base/memory.h>

struct mapping_tree {
	struct mapping mapping;
	struct mapping_tree *below, *above;
	uint32_t references, count;
	uint64_t priority;
};

struct mapping_tree *mapping_tree_get(struct mapping_tree *tree)
{
	if (tree)
		tree->references++;
	return tree;
}

void mapping_tree_put(struct mapping_tree *tree)
{
	if (!tree || --tree->references)
		return;
	mapping_tree_put(tree->below);
	mapping_tree_put(tree->above);
	shared_put(tree->mapping.path);
	shared_put(tree->mapping.file);
	free(tree);
}

size_t mapping_tree_count(const struct mapping_tree *tree)
{
	return tree ? tree->count : 0;
}

static struct mapping_tree *node_alloc(const struct mapping *mapping)
{
	struct mapping_tree *node = xnew(struct mapping_tree);

	*node = (struct mapping_tree){ *mapping, .references = 1, .count = 1 };
	/* The node's own address keeps a program from choosing the tree's shape. */
	node->priority = hash_add(hash_add(0, (uintptr_t)node), mapping->start);
	shared_get(mapping->path);
	shared_get(mapping->file);
	return node;
}

/* Trades a reference to @node for a node that no other tree shares. */
static struct mapping_tree *unshare(struct mapping_tree *node)
{
	if (node->references == 1)
		return node;

	struct mapping_tree *copy = node_alloc(&node->mapping);

	copy->below = mapping_tree_get(node->below);
	copy->above = mapping_tree_get(node->above);
	copy->priority = node->priority;
	node->references--;
	return copy;
}

static struct mapping_tree *recount(struct mapping_tree *node)
{
	node->count =
		(uint32_t)(mapping_tree_count(node->below) + 1 + mapping_tree_count(node->above));
	return node;
}

/* Consumes @tree. @low gets the mappings that start below @address. */
static void split(struct mapping_tree *tree, uint64_t address, struct mapping_tree **low,
		  struct mapping_tree **high)
{
	if (!tree) {
		*low = *high = NULL;
		return;
	}
	tree = unshare(tree);
	if (tree->mapping.start < address) {
		split(tree->above, address, &tree->above, high);
		*low = recount(tree);
	} else {
		split(tree->below, address, low, &tree->below);
		*high = recount(tree);
	}
}

/* Consumes both. */
static struct mapping_tree *join(struct mapping_tree *low, struct mapping_tree *high)
{
	if (!low || !high)
		return low ? low : high;
	if (low->priority > high->priority) {
		low = unshare(low);
		low->above = join(low->above, high);
		return recount(low);
	}
	high = unshare(high);
	high->below = join(low, high->below);
	return recount(high);
}

void mapping_tree_insert(struct mapping_tree **tree, const struct mapping *mapping)
{
	struct mapping_tree *node = node_alloc(mapping), *low, *replaced, *high;

	split(*tree, mapping->start, &low, &high);
	split(high, mapping->end, &replaced, &high);
	mapping_tree_put(replaced);
	*tree = join(join(low, node), high);
}

const struct mapping *mapping_tree_next(const struct mapping_tree *tree, uint64_t address)
{
	const struct mapping *found = NULL;

	for (; tree; tree = tree->mapping.end > address ? tree->below : tree->above)
		if (tree->mapping.end > address)
			found = &tree->mapping;
	return found;
}

const struct mapping *mapping_tree_previous(const struct mapping_tree *tree, uint64_t address)
{
	const struct mapping *found = NULL;

	for (; tree; tree = tree->mapping.end > address ? tree->below : tree->above)
		if (tree->mapping.end <= address)
			found = &tree->mapping;
	return found;
}

void mapping_tree_visit(const struct mapping_tree *tree, mapping_visitor *visit, void *context)
{
	for (; tree; tree = tree->above) {
		mapping_tree_visit(tree->below, visit, context);
		visit(&tree->mapping, context);
	}
}
