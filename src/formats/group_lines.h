/* Groups and trees as text or as JSON lines. */
#pragma once

#include <ttop/aggregate/groups.h>
#include <ttop/aggregate/tree.h>
#include <ttop/formats/output.h>

/* The groups need examples, and are written in their present order. */
int groups_write_text(struct groups *groups, struct output *output, struct error *err);
int groups_write_json(struct groups *groups, struct output *output, struct error *err);
int tree_write_text(struct tree *tree, struct output *output, struct error *err);
int tree_write_json(struct tree *tree, struct output *output, struct error *err);
