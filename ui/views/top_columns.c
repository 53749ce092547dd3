#include "top_columns.h"

void top_group_forget_sort_text(struct group *group)
{
	free(top_group_of(group)->sort_text);
	top_group_of(group)->sort_text = NULL;
}

static void add_column(struct top_columns *columns, enum top_content content, struct column column,
		       const struct event_column *field, size_t tally)
{
	columns->items[columns->count++] = (struct top_column){ content, column, field, tally };
}

static void add_amount_columns(struct top_columns *columns)
{
	const struct pane *pane = columns->pane;
	const struct tally *tallies = pane->class->tallies;

	if (pane_shows_time(pane)) {
		add_column(columns, SHOWS_SHARE, (struct column){ "SHARE", 5, 6, true }, NULL, 0);
		add_column(columns, SHOWS_SUM, (struct column){ "TIME", 7, 10, true }, NULL, 0);
		return;
	}
	add_column(columns, SHOWS_COUNT, (struct column){ "COUNT", 5, 8, true }, NULL, 0);
	if (pane->sum)
		add_column(columns, SHOWS_SUM, (struct column){ "SUM", 5, 10, true }, NULL, 0);
	for (size_t i = 0; i < MAX_TALLIES && tallies[i].title; i++)
		add_column(columns, SHOWS_TALLY, (struct column){ tallies[i].title, 5, 8, true },
			   NULL, i);
	add_column(columns, SHOWS_RATE, (struct column){ "RATE", 4, 8, true }, NULL, 0);
}

void top_columns_choose(struct top_columns *columns, const struct grouping *grouping)
{
	struct column example = grouping->example.column;
	size_t key_count = columns_count(grouping->keys, MAX_GROUP_KEYS);

	columns->grouping = grouping;
	columns->count = 0;
	add_amount_columns(columns);
	add_column(columns, SHOWS_MINUTE,
		   (struct column){ "MINUTE", 6, MINUTE_SECONDS, .drop_rank = 1 }, NULL, 0);
	for (size_t i = 0; i < key_count; i++) {
		struct column key = grouping->keys[i].column;

		key.drop_rank = 0;
		add_column(columns, SHOWS_FIELD, key, &grouping->keys[i], 0);
	}
	example.drop_rank = key_count > 2 ? 2 : 0;
	if (example.title)
		add_column(columns, SHOWS_FIELD, example, &grouping->example, 0);
	add_column(columns, SHOWS_FIRST,
		   (struct column){ "FIRST", 5, 12, .drop_rank = SPARE_ROOM_RANK + 1 }, NULL, 0);
	add_column(columns, SHOWS_LAST,
		   (struct column){ "LAST", 5, 12, .drop_rank = SPARE_ROOM_RANK }, NULL, 0);
	columns->sorted = MIN(columns->sorted, columns->count - 1);
}

static double rate_of(const struct top_columns *columns, const struct group *group)
{
	const struct pane *pane = columns->pane;

	return minute_rate(minute_of(group), screen_info(pane->screen)->start_ns, pane->now_ns);
}

static void format_rate(double rate, struct text *out)
{
	if (rate <= 0)
		return;
	if (rate < 9.95)
		text_printf(out, STYLE_PLAIN, "%.1f", rate);
	else
		text_add_count(out, STYLE_PLAIN, rate);
	text_add(out, STYLE_DIM, "/s");
}

void top_columns_format(const struct top_columns *columns, size_t index, const struct group *group,
			int screen_width, struct text *out)
{
	const struct top_column *column = &columns->items[index];
	const struct trace_info *info = screen_info(columns->pane->screen);

	if (column->content == SHOWS_COUNT)
		text_add_count(out, STYLE_STRONG, (double)group->amount.count);
	else if (column->content == SHOWS_SUM)
		text_add_sum(out, STYLE_STRONG, &columns->groups->weight, group->amount.sum);
	else if (column->content == SHOWS_SHARE)
		text_printf(out, STYLE_PLAIN, "%.1f%%",
			    100 * (double)group->amount.sum /
				    (double)MAX(columns->groups->weight.total.sum, 1));
	else if (column->content == SHOWS_TALLY)
		text_add_count(out, STYLE_PLAIN,
			       (double)top_group_of(group)->tallies[column->tally]);
	else if (column->content == SHOWS_RATE)
		format_rate(rate_of(columns, group), out);
	else if (column->content == SHOWS_MINUTE)
		minute_format(minute_of(group), columns->pane->now_ns, screen_width, out);
	else if (column->content == SHOWS_FIELD)
		column_format(column->field, group->example, out);
	else
		text_add_time(out, STYLE_DIM, info,
			      column->content == SHOWS_FIRST ? group->first_ns : group->last_ns,
			      true);
}

static double sort_number_of(const struct top_columns *columns, const struct top_column *column,
			     const struct group *group)
{
	switch (column->content) {
	case SHOWS_SUM:
	case SHOWS_SHARE:
		return (double)group->amount.sum;
	case SHOWS_TALLY:
		return (double)top_group_of(group)->tallies[column->tally];
	case SHOWS_RATE:
		return rate_of(columns, group);
	case SHOWS_MINUTE:
		return (double)minute_total(minute_of(group), columns->pane->now_ns);
	case SHOWS_FIRST:
		return (double)group->first_ns;
	case SHOWS_LAST:
		return (double)group->last_ns;
	default:
		return (double)group->amount.count;
	}
}

static int compare_groups(const void *a, const void *b, void *context)
{
	const struct group *first = *(struct group *const *)a, *second = *(struct group *const *)b;
	const struct top_columns *columns = context;
	int order = top_group_of(first)->sort_text && top_group_of(second)->sort_text ?
			    strverscmp(top_group_of(first)->sort_text,
				       top_group_of(second)->sort_text) :
			    COMPARE(top_group_of(first)->sort_number,
				    top_group_of(second)->sort_number);

	if (order)
		return columns->ascending ? order : -order;
	order = COMPARE(first->first_ns, second->first_ns);
	return order ? order : COMPARE(first->key, second->key);
}

void top_columns_sort_by(struct top_columns *columns, size_t column)
{
	columns->sorted = column % columns->count;
	columns->ascending = columns->items[columns->sorted].content == SHOWS_FIELD;
	vector_for_each(group, &columns->groups->all)
		top_group_forget_sort_text(*group);
}

void top_columns_sort(struct top_columns *columns)
{
	const struct top_column *column = &columns->items[columns->sorted];
	struct groups *groups = columns->groups;

	vector_for_each(each, &groups->all) {
		struct group *group = *each;
		struct text cell = { 0 };

		top_group_of(group)->sort_number = sort_number_of(columns, column, group);
		if (column->content == SHOWS_FIELD && top_group_of(group)->sort_text &&
		    column->field != &columns->grouping->example)
			continue;
		top_group_forget_sort_text(group);
		if (column->content != SHOWS_FIELD)
			continue;
		column_format(column->field, group->example, &cell);
		top_group_of(group)->sort_text = buffer_take(&cell.bytes);
		text_free(&cell);
	}
	if (groups->all.count > 1)
		qsort_r(groups->all.items, groups->all.count, sizeof(*groups->all.items),
			compare_groups, columns);
}
