/* Groups and trees as text or as JSON lines. */
#pragma once

#include <ttop/aggregate/groups.h>
#include <ttop/aggregate/tree.h>
#include <ttop/formats/output.h>

#include "json_line.h"

/* One group's line: its keys from @example, or nulls; then members of the caller's; then totals. */
struct json_line group_begin_json(struct groups *groups, const struct event *example,
				  struct output *output);
int group_end_json(struct json_line *line, const struct weight *weight, const struct amount *amount,
		   struct output *output, struct error *err);

/* The groups need examples, and are written in their present order. */
int groups_write_text(struct groups *groups, struct output *output, struct error *err);
int groups_write_json(struct groups *groups, struct output *output, struct error *err);
int tree_write_text(struct tree *tree, struct output *output, struct error *err);
int tree_write_json(struct tree *tree, struct output *output, struct error *err);
