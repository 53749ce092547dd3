/* Groups of events, with their counts, rates and last minute. */
#include "top.h"

#include <inttypes.h>
#include <ttop/base/units.h>

#include "minute.h"
#include "typed_grouping.h"
#include "ui/columns.h"
#include "ui/pane_private.h"

#define MAX_GROUPS 16384
/* A new group is marked for this long, unless it appeared just after the start. */
#define NEW_FOR_NS (10 * NS_PER_S)
#define ALL_NEW_NS (2 * NS_PER_S)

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

struct top_view {
	struct view view;
	const struct grouping *grouping;
	struct typed_grouping typed;
	struct groups groups;
	struct groups counting; /* goes on while the view is frozen */
	struct top_column columns[MAX_COLUMNS];
	size_t column_count, sorted;
	bool ascending;
	struct scroller scroller;
	bool has_choice; /* the selection then stays with its group */
	uint64_t chosen_key;
	struct table table;
};

struct top_search {
	struct top_view *top;
	const char *text;
};

static struct top_view *top_of(struct view *view)
{
	return container_of(view, struct top_view, view);
}

static struct top_group *top_group_of(const struct group *group)
{
	return container_of(group, struct top_group, group);
}

static struct minute *minute_of(const struct group *group)
{
	return &top_group_of(group)->minute;
}

static void forget_sort_text(struct group *group)
{
	free(top_group_of(group)->sort_text);
	top_group_of(group)->sort_text = NULL;
}

static void add_column(struct top_view *top, enum top_content content, struct column column,
		       const struct event_column *field, size_t tally)
{
	top->columns[top->column_count++] = (struct top_column){ content, column, field, tally };
}

static void add_amount_columns(struct top_view *top)
{
	const struct pane *pane = top->view.pane;
	const struct tally *tallies = pane->class->tallies;

	if (pane_shows_time(pane)) {
		add_column(top, SHOWS_SHARE, (struct column){ "SHARE", 5, 6, true }, NULL, 0);
		add_column(top, SHOWS_SUM, (struct column){ "TIME", 7, 10, true }, NULL, 0);
		return;
	}
	add_column(top, SHOWS_COUNT, (struct column){ "COUNT", 5, 8, true }, NULL, 0);
	if (pane->sum)
		add_column(top, SHOWS_SUM, (struct column){ "SUM", 5, 10, true }, NULL, 0);
	for (size_t i = 0; i < MAX_TALLIES && tallies[i].title; i++)
		add_column(top, SHOWS_TALLY, (struct column){ tallies[i].title, 5, 8, true }, NULL,
			   i);
	add_column(top, SHOWS_RATE, (struct column){ "RATE", 4, 8, true }, NULL, 0);
}

static void choose_grouping(struct top_view *top, const struct grouping *grouping)
{
	struct column example = grouping->example.column;
	struct groups_options options = { .sum = top->view.pane->sum,
					  .counts_interim = pane_shows_time(top->view.pane),
					  .limit = MAX_GROUPS,
					  .example = EXAMPLE_LATEST,
					  .group_size = sizeof(struct top_group),
					  .release = forget_sort_text };
	size_t key_count = columns_count(grouping->keys, MAX_GROUP_KEYS);

	grouping_list_keys(grouping, options.keys);
	if (!options.sum != !top->groups.options.sum) {
		top->sorted = options.sum != NULL;
		top->ascending = false;
	}
	groups_clear(&top->groups);
	groups_init(&top->groups, &options);
	top->grouping = grouping;
	top->column_count = 0;
	add_amount_columns(top);
	add_column(top, SHOWS_MINUTE,
		   (struct column){ "MINUTE", 6, MINUTE_SECONDS, .drop_rank = 1 }, NULL, 0);
	for (size_t i = 0; i < key_count; i++) {
		struct column key = grouping->keys[i].column;

		key.drop_rank = 0;
		add_column(top, SHOWS_FIELD, key, &grouping->keys[i], 0);
	}
	example.drop_rank = key_count > 2 ? 2 : 0;
	if (example.title)
		add_column(top, SHOWS_FIELD, example, &grouping->example, 0);
	add_column(top, SHOWS_FIRST,
		   (struct column){ "FIRST", 5, 12, .drop_rank = SPARE_ROOM_RANK + 1 }, NULL, 0);
	add_column(top, SHOWS_LAST, (struct column){ "LAST", 5, 12, .drop_rank = SPARE_ROOM_RANK },
		   NULL, 0);
	top->sorted = MIN(top->sorted, top->column_count - 1);
}

static void init(struct view *view)
{
	choose_grouping(top_of(view), pane_groupings(view->pane->class));
}

static void clear(struct view *view)
{
	struct top_view *top = top_of(view);

	choose_grouping(top, top->grouping);
	table_free(&top->table);
	top->has_choice = false;
	top->scroller = (struct scroller){ 0 };
}

static void release(struct view *view)
{
	name_list_free(&top_of(view)->typed.texts);
}

static bool needs_names(struct view *view)
{
	return groups_need_names(&top_of(view)->groups);
}

static struct groups *counting_groups(struct view *view)
{
	return view->frozen ? &top_of(view)->counting : &top_of(view)->groups;
}

static void freeze(struct view *view, bool frozen)
{
	struct top_view *top = top_of(view);

	if (frozen) {
		vector_for_each(group, &top->groups.all)
			forget_sort_text(*group);
		groups_copy(&top->counting, &top->groups);
	} else {
		groups_clear(&top->groups);
		top->groups = top->counting;
	}
}

static void add(struct view *view, const struct event *event, uint64_t number)
{
	const struct tally *tallies = view->pane->class->tallies;
	struct groups *groups = counting_groups(view);
	__int128 before = groups->weight.total.sum;
	struct group *group = groups_add(groups, event);

	if (!group)
		return;
	for (size_t i = 0; i < MAX_TALLIES && tallies[i].title; i++)
		top_group_of(group)->tallies[i] += tallies[i].counts(event);
	if (pane_shows_time(view->pane))
		minute_add_time(minute_of(group), event->time_ns,
				(uint64_t)(groups->weight.total.sum - before));
	else
		minute_add(minute_of(group), event->time_ns, event_weight(event));
}

static void settle(struct view *view)
{
	groups_settle(counting_groups(view));
}

static double rate_of(const struct top_view *top, const struct group *group)
{
	const struct pane *pane = top->view.pane;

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

static void format_cell(const struct top_view *top, const struct top_column *column,
			const struct group *group, int screen_width, struct text *out)
{
	const struct trace_info *info = screen_info(top->view.pane->screen);

	if (column->content == SHOWS_COUNT)
		text_add_count(out, STYLE_STRONG, (double)group->amount.count);
	else if (column->content == SHOWS_SUM)
		text_add_sum(out, STYLE_STRONG, &top->groups.weight, group->amount.sum);
	else if (column->content == SHOWS_SHARE)
		text_printf(out, STYLE_PLAIN, "%.1f%%",
			    100 * (double)group->amount.sum /
				    (double)MAX(top->groups.weight.total.sum, 1));
	else if (column->content == SHOWS_TALLY)
		text_add_count(out, STYLE_PLAIN,
			       (double)top_group_of(group)->tallies[column->tally]);
	else if (column->content == SHOWS_RATE)
		format_rate(rate_of(top, group), out);
	else if (column->content == SHOWS_MINUTE)
		minute_format(minute_of(group), top->view.pane->now_ns, screen_width, out);
	else if (column->content == SHOWS_FIELD)
		column_format(column->field, group->example, out);
	else
		text_add_time(out, STYLE_DIM, info,
			      column->content == SHOWS_FIRST ? group->first_ns : group->last_ns,
			      true);
}

static double sort_number_of(const struct top_view *top, const struct top_column *column,
			     const struct group *group)
{
	switch (column->content) {
	case SHOWS_SUM:
	case SHOWS_SHARE:
		return (double)group->amount.sum;
	case SHOWS_TALLY:
		return (double)top_group_of(group)->tallies[column->tally];
	case SHOWS_RATE:
		return rate_of(top, group);
	case SHOWS_MINUTE:
		return (double)minute_total(minute_of(group), top->view.pane->now_ns);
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
	const struct top_view *top = context;
	int order = top_group_of(first)->sort_text && top_group_of(second)->sort_text ?
			    strverscmp(top_group_of(first)->sort_text,
				       top_group_of(second)->sort_text) :
			    COMPARE(top_group_of(first)->sort_number,
				    top_group_of(second)->sort_number);

	if (order)
		return top->ascending ? order : -order;
	order = COMPARE(first->first_ns, second->first_ns);
	return order ? order : COMPARE(first->key, second->key);
}

static void sort(struct top_view *top)
{
	const struct top_column *column = &top->columns[top->sorted];
	struct groups *groups = &top->groups;

	vector_for_each(each, &groups->all) {
		struct group *group = *each;
		struct text cell = { 0 };

		top_group_of(group)->sort_number = sort_number_of(top, column, group);
		if (column->content == SHOWS_FIELD && top_group_of(group)->sort_text &&
		    column->field != &top->grouping->example)
			continue;
		forget_sort_text(group);
		if (column->content != SHOWS_FIELD)
			continue;
		column_format(column->field, group->example, &cell);
		top_group_of(group)->sort_text = buffer_take(&cell.bytes);
		text_free(&cell);
	}
	if (groups->all.count > 1)
		qsort_r(groups->all.items, groups->all.count, sizeof(*groups->all.items),
			compare_groups, top);
	for (size_t i = 0; top->has_choice && i < groups->all.count; i++)
		if (groups->all.items[i]->key == top->chosen_key)
			top->scroller.selected = i;
}

static bool is_new(const struct top_view *top, const struct group *group)
{
	const struct pane *pane = top->view.pane;

	return group->first_ns + NEW_FOR_NS > pane->now_ns &&
	       group->first_ns > screen_info(pane->screen)->start_ns + ALL_NEW_NS;
}

static void fill_table(const struct top_view *top, struct table *table, size_t start, size_t end,
		       int screen_width)
{
	table_begin(table);
	for (size_t i = 0; i < top->column_count; i++)
		table_add_column(table, &top->columns[i].column);
	for (size_t at = start; at < end; at++) {
		const struct group *group = top->groups.all.items[at];
		struct table_row *row = table_add_row(table, at == top->scroller.selected);

		if (is_new(top, group)) {
			row->mark = "+";
			row->background = row->background ? row->background : STYLE_WARNING;
		}
		for (size_t i = 0; i < top->column_count; i++)
			format_cell(top, &top->columns[i], group, screen_width, &row->cells[i]);
	}
}

static void draw(struct view *view, struct rect area)
{
	struct top_view *top = top_of(view);

	sort(top);

	size_t end = scroller_fit(&top->scroller, top->groups.all.count, area.height - 1);

	fill_table(top, &top->table, top->scroller.top, end, area.width);
	top->table.sorted_column = (int)top->sorted + 1;
	top->table.descending = !top->ascending;
	top->table.highlight = screen_search(view->pane->screen);
	table_draw(&top->table, area);
}

static const struct group *selected_group(const struct top_view *top)
{
	const struct groups *groups = &top->groups;
	const struct group *chosen =
		top->has_choice ? map_get(&groups->by_key, top->chosen_key) : NULL;

	if (chosen || top->scroller.selected >= groups->all.count)
		return chosen;
	return groups->all.items[top->scroller.selected];
}

static void keep_choice(struct top_view *top)
{
	top->has_choice = top->scroller.selected < top->groups.all.count;
	if (top->has_choice)
		top->chosen_key = top->groups.all.items[top->scroller.selected]->key;
}

static const struct event *selected(struct view *view)
{
	const struct group *group = selected_group(top_of(view));

	return group ? group->example : NULL;
}

static bool is_in_group(const struct scope *scope, const struct event *event, uint64_t number)
{
	return groups_key(&top_of(scope->parent)->groups, event) == scope->key;
}

static void open_group(struct top_view *top, const struct group *group)
{
	struct text title = { 0 };

	top->has_choice = true;
	top->chosen_key = group->key;
	text_add(&title, STYLE_PLAIN, "events of");
	for (size_t i = 0; i < columns_count(top->grouping->keys, MAX_GROUP_KEYS); i++) {
		text_pad(&title, title.width + (title.bytes.data[title.bytes.length - 1] != ' '));
		column_format(&top->grouping->keys[i], group->example, &title);
	}
	pane_drill_down(top->view.pane, &(struct scope){ is_in_group, &top->view, group->key },
			title.bytes.data);
	text_free(&title);
}

static void sort_by(struct top_view *top, size_t column)
{
	top->sorted = column % top->column_count;
	top->ascending = top->columns[top->sorted].content == SHOWS_FIELD;
	vector_for_each(group, &top->groups.all)
		forget_sort_text(*group);
}

static void regroup(struct top_view *top, const struct grouping *grouping)
{
	top->grouping = grouping;
	view_rescan(&top->view);
	sort_by(top, top->view.pane->sum != NULL);
}

void top_group_by(struct pane *pane, const char *const keys[MAX_GROUP_KEYS])
{
	pane_show_view(pane, &top_view);
	if (pane_view(pane)->class != &top_view)
		return;

	struct top_view *top = top_of(pane_view(pane));
	struct name_list earlier = top->typed.texts;

	top->typed = typed_grouping_of(keys);
	regroup(top, &top->typed.grouping);
	name_list_free(&earlier);
}

static bool act(struct view *view, enum action action)
{
	struct top_view *top = top_of(view);
	const struct grouping *next = top->grouping + 1;

	if (action == ACTION_OPEN && selected_group(top)) {
		open_group(top, selected_group(top));
	} else if (action == ACTION_GROUP) {
		regroup(top, top->grouping != &top->typed.grouping && next->name ?
				     next :
				     pane_groupings(view->pane->class));
	} else if (action == ACTION_SORT_NEXT || action == ACTION_SORT_PREVIOUS) {
		sort_by(top,
			top->sorted + (action == ACTION_SORT_NEXT ? 1 : top->column_count - 1));
	} else if (action == ACTION_INVERT) {
		top->ascending = !top->ascending;
	} else if (scroller_act(&top->scroller, action, top->groups.all.count)) {
		keep_choice(top);
	} else {
		return table_act(&top->table, action);
	}
	return true;
}

static void click(struct view *view, int x, int y)
{
	struct top_view *top = top_of(view);

	scroller_click(&top->scroller, y - 1, top->groups.all.count);
	keep_choice(top);
}

static bool follows(struct view *view)
{
	return !top_of(view)->has_choice && !view->pane->paused &&
	       !engine_status(view->pane->engine).ended;
}

static bool group_matches(void *context, size_t index)
{
	const struct top_search *search = context;
	const struct top_view *top = search->top;
	struct text cells = { 0 };

	for (size_t i = 0; i < top->column_count; i++) {
		if (top->columns[i].field)
			column_format(top->columns[i].field, top->groups.all.items[index]->example,
				      &cells);
		text_add(&cells, STYLE_PLAIN, " ");
	}

	bool found = strcasestr(buffer_text(&cells.bytes), search->text);

	text_free(&cells);
	return found;
}

static bool find(struct view *view, const char *text, int direction)
{
	struct top_view *top = top_of(view);

	if (!scroller_find(&top->scroller, top->groups.all.count, direction, group_matches,
			   &(struct top_search){ top, text }))
		return false;
	keep_choice(top);
	return true;
}

static void format_like(struct view *view, struct buffer *filter)
{
	if (selected(view))
		grouping_format_filter(top_of(view)->grouping, selected(view), filter);
}

static void save(struct view *view, struct buffer *out)
{
	struct top_view *top = top_of(view);
	struct trace_info info = *screen_info(view->pane->screen);
	struct table table = { 0 };

	info.clock = info.clock ? info.clock : CLOCK_STYLE_WALL;
	sort(top);
	fill_table(top, &table, 0, top->groups.all.count, 0);
	table_format(&table, out);
	table_free(&table);
	vector_for_each(group, &top->groups.all) {
		buffer_printf(out, "\nThe latest of %" PRIu64 ":\n", (*group)->amount.count);
		text_format_event(out, (*group)->example, &info);
	}
}

static void describe(struct view *view, struct text *line)
{
	const struct groups *groups = &top_of(view)->groups;

	text_printf(line, STYLE_PLAIN, " by %s", top_of(view)->grouping->name);
	for (size_t i = 0; i < groups->key_count && groups->all.count; i++)
		if (top_of(view)->grouping == &top_of(view)->typed.grouping &&
		    groups->keys[i].kind == KIND_VALUE && !groups->keys[i].seen)
			text_printf(line, STYLE_WARNING, ", no event has %s", groups->keys[i].name);
	if (groups->weight.total.lost)
		text_add(line, STYLE_PLAIN, ", lost rows counted");
	if (groups->dropped)
		text_printf(line, STYLE_WARNING, ", %" PRIu64 " old groups dropped",
			    groups->dropped);
}

static void add_hints(struct view *view, struct hints *hints)
{
	hints_add(hints, ACTION_OPEN, "Events");
	hints_add_key(hints, "b/B", "Group");
	hints_add(hints, ACTION_SUM, NULL);
	hints_add(hints, ACTION_SORT_NEXT, NULL);
}

const struct view_class top_view = {
	.name = "top",
	.size = sizeof(struct top_view),
	.counts_from_start = true,
	.adds_up = true,
	.init = init,
	.clear = clear,
	.release = release,
	.needs_names = needs_names,
	.add = add,
	.settle = settle,
	.freeze = freeze,
	.draw = draw,
	.describe = describe,
	.add_hints = add_hints,
	.act = act,
	.click = click,
	.selected = selected,
	.follows = follows,
	.find = find,
	.format_like = format_like,
	.save = save,
};
