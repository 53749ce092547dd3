/* The output of --view, --by, --sum and --histogram: what the events add up to, at the end. */
#pragma once

#include <ttop/aggregate/groups.h>
#include <ttop/formats/output.h>

struct engine;

/* The names are borrowed. */
struct report_options {
	enum report_view {
		REPORT_NONE,
		REPORT_TOP,
		REPORT_TREE,
		REPORT_FOLDED,
		REPORT_HISTOGRAM,
	} view;
	const char *keys[MAX_GROUP_KEYS]; /* up to the first NULL */
	const char *sum;		  /* NULL to count events */
	const char *histogram;
};

/* The values that make a group, escaped and on one line. It needs an example. */
void group_format_keys(struct buffer *out, struct groups *groups, const struct group *group,
		       bool with_names);

/* Fails at the first field that no event type so far has. */
int report_check_fields(const struct report_options *options, struct engine *engine,
			struct error *err);
/* It tells the engine's notices what the report leaves out. */
struct sink *report_sink_alloc(const struct report_options *options, bool json,
			       struct engine *engine, struct output *output);
