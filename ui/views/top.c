/* Groups of events, with their counts, rates and last minute. */
#include "top.h"

#include <inttypes.h>
#include <ttop/base/units.h>

#include "top_columns.h"
#include "typed_grouping.h"
#include "ui/columns.h"
#include "ui/pane_private.h"

#define MAX_GROUPS 16384
/* A new group is marked for this long, unless it appeared just after the start. */
#define NEW_FOR_NS (10 * NS_PER_S)
#define ALL_NEW_NS (2 * NS_PER_S)

struct top_view {
	struct view view;
	const struct grouping *grouping;
	struct typed_grouping typed;
	struct groups groups;
	struct groups counting; /* goes on while the view is frozen */
	struct top_columns columns;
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

static void choose_grouping(struct top_view *top, const struct grouping *grouping)
{
	struct groups_options options = { .sum = top->view.pane->sum,
					  .counts_interim = pane_shows_time(top->view.pane),
					  .limit = MAX_GROUPS,
					  .example = EXAMPLE_LATEST,
					  .group_size = sizeof(struct top_group),
					  .release = top_group_forget_sort_text };

	grouping_list_keys(grouping, options.keys);
	if (!options.sum != !top->groups.options.sum) {
		top->columns.sorted = options.sum != NULL;
		top->columns.ascending = false;
	}
	groups_clear(&top->groups);
	groups_init(&top->groups, &options);
	top->grouping = grouping;
	top_columns_choose(&top->columns, grouping);
}

static void init(struct view *view)
{
	top_of(view)->columns.pane = view->pane;
	top_of(view)->columns.groups = &top_of(view)->groups;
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
			top_group_forget_sort_text(*group);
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

static void sort(struct top_view *top)
{
	const struct groups *groups = &top->groups;

	top_columns_sort(&top->columns);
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
	for (size_t i = 0; i < top->columns.count; i++)
		table_add_column(table, &top->columns.items[i].column);
	for (size_t at = start; at < end; at++) {
		const struct group *group = top->groups.all.items[at];
		struct table_row *row = table_add_row(table, at == top->scroller.selected);

		if (is_new(top, group)) {
			row->mark = "+";
			row->background = row->background ? row->background : STYLE_WARNING;
		}
		for (size_t i = 0; i < top->columns.count; i++)
			top_columns_format(&top->columns, i, group, screen_width, &row->cells[i]);
	}
}

static void draw(struct view *view, struct rect area)
{
	struct top_view *top = top_of(view);

	sort(top);

	size_t end = scroller_fit(&top->scroller, top->groups.all.count, area.height - 1);

	fill_table(top, &top->table, top->scroller.top, end, area.width);
	top->table.sorted_column = (int)top->columns.sorted + 1;
	top->table.descending = !top->columns.ascending;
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

static void regroup(struct top_view *top, const struct grouping *grouping)
{
	top->grouping = grouping;
	view_rescan(&top->view);
	top_columns_sort_by(&top->columns, top->view.pane->sum != NULL);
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
		top_columns_sort_by(&top->columns,
				    top->columns.sorted + (action == ACTION_SORT_NEXT ?
								   1 :
								   top->columns.count - 1));
	} else if (action == ACTION_INVERT) {
		top->columns.ascending = !top->columns.ascending;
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

	for (size_t i = 0; i < top->columns.count; i++) {
		if (top->columns.items[i].field)
			column_format(top->columns.items[i].field,
				      top->groups.all.items[index]->example, &cells);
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
