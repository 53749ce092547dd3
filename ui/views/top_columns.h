/* The columns of the top view: what each shows of a group, and the order that it gives. */
#pragma once

#include "minute.h"
#include "ui/columns.h"
#include "ui/pane_private.h"

struct top_column {
	enum top_content {
		SHOWS_COUNT,
		SHOWS_SUM,
		SHOWS_SHARE,
		SHOWS_TALLY,
		SHOWS_RATE,
		SHOWS_MINUTE,
		SHOWS_FIELD,
		SHOWS_FIRST,
		SHOWS_LAST,
	} content;
	struct column column;
	const struct event_column *field;
	size_t tally;
};

struct top_group {
	struct group group;
	uint64_t tallies[MAX_TALLIES];
	struct minute minute; /* of events, or milliseconds in a pane that shows time */
	double sort_number;
	char *sort_text;
};

struct top_columns {
	const struct pane *pane;
	struct groups *groups; /* of struct top_group */
	const struct grouping *grouping;
	struct top_column items[MAX_COLUMNS];
	size_t count, sorted;
	bool ascending;
};

static inline struct top_group *top_group_of(const struct group *group)
{
	return container_of(group, struct top_group, group);
}

static inline struct minute *minute_of(const struct group *group)
{
	return &top_group_of(group)->minute;
}

void top_group_forget_sort_text(struct group *group);

void top_columns_choose(struct top_columns *columns, const struct grouping *grouping);
void top_columns_format(const struct top_columns *columns, size_t index, const struct group *group,
			int screen_width, struct text *out);
void top_columns_sort_by(struct top_columns *columns, size_t column);
void top_columns_sort(struct top_columns *columns);
