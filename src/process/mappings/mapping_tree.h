/*
 * Mappings that do not overlap, in a treap. Trees share nodes, and a change copies only the shared
 * ones on its path. So a fork or a snapshot takes constant time. NULL is the empty tree.
 */
#pragma once

#include <ttop/process/mapping.h>

struct mapping_tree;

typedef void mapping_visitor(const struct mapping *mapping, void *context);

struct mapping_tree *mapping_tree_get(struct mapping_tree *tree);
void mapping_tree_put(struct mapping_tree *tree);
size_t mapping_tree_count(const struct mapping_tree *tree);

/* Adds a copy of @mapping, in place of all that start within it. */
void mapping_tree_insert(struct mapping_tree **tree, const struct mapping *mapping);
/* The first mapping that ends above @address, and the last one that does not. */
const struct mapping *mapping_tree_next(const struct mapping_tree *tree, uint64_t address);
const struct mapping *mapping_tree_previous(const struct mapping_tree *tree, uint64_t address);
void mapping_tree_visit(const struct mapping_tree *tree, mapping_visitor *visit, void *context);
