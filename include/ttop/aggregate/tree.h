/*
 * Callchains merged by function, in bounded memory. A path holds the process, the functions from
 * the outermost in, and the event; or the reverse. By time, a call graph's callees follow its
 * event.
 */
#pragma once

#include <ttop/aggregate/amount.h>
#include <ttop/aggregate/callees.h>
#include <ttop/base/map.h>
#include <ttop/callchain/stack.h>

#define TREE_MAX_NODES 100000

struct call_node {
	struct call_node *parent;
	VECTOR(struct call_node *) children;
	uint64_t key;	       /* of the whole path to it */
	struct amount total;   /* with its children, as of tree_settle() */
	struct amount pending; /* added since then */
	char *label;	       /* escaped */
	enum call_role {
		CALL_NOTE, /* the root, or a remark in place of functions */
		CALL_PROCESS,
		CALL_USER,
		CALL_KERNEL,
		CALL_EVENT,
	} role;
	const struct event *example; /* NULL for a note */
	struct stack_line line;	     /* in the example's callchain */
	/* For a client that shows an outline. */
	enum {
		FOLD_UNDECIDED,
		FOLD_OPEN,
		FOLD_SHUT,
	} fold;
};

struct tree {
	bool callees_first;
	struct weight weight;
	bool folds_runtime; /* leaves out the machine code of Python and of the JVM */
	struct call_node root;
	struct call_node *overflow; /* holds the callchains that came when the tree was full */
	VECTOR(struct call_node *) nodes;

	VECTOR(struct call_node *) touched;
	struct map by_key, leaves;
	VECTOR(struct event *) examples;
	VECTOR(struct stack_line) lines;
	struct graph_calls calls;
	VECTOR(struct call_node *) callees; /* where the path of each of those calls ends */
};

/* @sum is borrowed, and may be NULL. A share cannot be negative, so such numbers add nothing. */
void tree_init(struct tree *tree, const char *sum, bool callees_first);
void tree_free(struct tree *tree);

/* The event's callchain must have its names. */
void tree_add(struct tree *tree, const struct event *event);
void tree_settle(struct tree *tree);
/* Whether a path of the event goes through the node that has @key. */
bool tree_passes_through(struct tree *tree, const struct event *event, uint64_t key);

/* For a client with paths of its own: the child that @label names, made if need be. Empties it. */
struct call_node *tree_descend(struct tree *tree, struct call_node *parent, struct buffer *label,
			       struct call_node model) __attribute__((returns_nonnull));
/* The node for what no longer fits. */
struct call_node *tree_overflow(struct tree *tree) __attribute__((returns_nonnull));

/* Puts the heaviest child first. */
void tree_sort_children(struct tree *tree, struct call_node *node);
/* From 0 to 1. */
double tree_share(const struct tree *tree, const struct call_node *node);
/* The whole tree as an outline with a heading. */
void tree_format(struct tree *tree, struct buffer *out);
