#include "now_view.h"

#include <inttypes.h>
#include <ttop/base/text.h>
#include <ttop/sources/time.h>

#include "now_threads.h"
#include "ui/columns.h"

#define SHOWN_HOLDERS 8
#define STACK_WIDTH 74

struct row {
	const struct thread_group *group;
	const struct event *thread;
	bool is_member; /* of an unfolded group */
};

struct now_view {
	struct view view;
	struct now_threads threads;
	VECTOR(struct row) rows;
	struct map unfolded; /* the keys of groups */
	struct scroller scroller;
	pid_t chosen; /* the selection stays with this thread; 0 keeps it at the top */
	bool chosen_is_member;
	struct table table;
};

enum now_column {
	NOW_THREAD,
	NOW_STATE,
	NOW_FOR,
	NOW_CALL,
	NOW_ON,
	NOW_HOLDER,
	NOW_CALLER,
	NOW_COLUMNS,
};

static const struct column columns[NOW_COLUMNS] = {
	{ "THREAD", 15, 23, .shrinks = true },
	{ "STATE", 8, 15, .shrinks = true },
	{ "FOR", 7, 9, .align_right = true },
	{ "CALL", 6, 16, .hides_if_empty = true, .shrinks = true },
	{ "ON", 12, 0, .keeps_path_ends = true },
	{ "ON WHOM", 9, 23, .hides_if_empty = true, .shrinks = true },
	{ "CALLER", 8, 0, .drop_rank = 1 },
};

static struct now_view *now_of(struct view *view)
{
	return container_of(view, struct now_view, view);
}

static bool is_set(const struct event *thread, enum time_slot slot)
{
	return event_value(thread, slot).as.number;
}

static bool stands_for_several(const struct row *row)
{
	return !row->is_member && row->group->threads.count > 1;
}

static bool holds_chosen(const struct now_view *now, const struct row *row)
{
	if (row->is_member)
		return now->chosen_is_member && row->thread->task->tid == now->chosen;
	vector_for_each(thread, &row->group->threads)
		if ((*thread)->task->tid == now->chosen)
			return true;
	return false;
}

static void list_rows(struct now_view *now)
{
	now->rows.count = 0;
	vector_for_each(group, &now->threads.groups) {
		vector_push(&now->rows, (struct row){ *group, (*group)->threads.items[0] });
		if ((*group)->threads.count > 1 && map_get(&now->unfolded, (*group)->key))
			vector_for_each(thread, &(*group)->threads)
				vector_push(&now->rows, (struct row){ *group, *thread, true });
	}
	for (size_t i = 0; now->chosen && i < now->rows.count; i++)
		if (holds_chosen(now, &now->rows.items[i]))
			now->scroller.selected = i;
	now->scroller.selected = MIN(now->scroller.selected, MAX(now->rows.count, 1) - 1);
}

static void settle(struct view *view)
{
	struct now_view *now = now_of(view);

	if (now_threads_update(&now->threads, &view->pane->history, view->pane->filter))
		list_rows(now);
	view->accepted = now->rows.count;
}

static void clear(struct view *view)
{
	now_threads_free(&now_of(view)->threads);
	vector_free(&now_of(view)->rows);
}

static void release(struct view *view)
{
	map_free(&now_of(view)->unfolded, NULL);
	table_free(&now_of(view)->table);
}

static void format_state(struct text *out, const struct event *thread, enum style plain)
{
	struct value state = event_value(thread, TIME_STATE);
	const char *name = value_text(state) ?: "";

	if (is_set(thread, WAIT_DEADLOCK))
		text_add(out, STYLE_ERROR, "deadlock");
	else if (is_set(thread, WAIT_IDLE))
		text_add(out, STYLE_DIM, "idle");
	else
		text_add_value(out,
			       !strcmp(name, "running")	 ? STYLE_GOOD :
			       !strcmp(name, "sleeping") ? plain :
							   STYLE_WARNING,
			       state);
}

/* A wait that ended while the look went on has none. */
static void format_age(struct text *out, const struct event *thread, enum style plain)
{
	if (!is_set(thread, TIME_DURATION))
		return;
	text_add(out, STYLE_DIM, is_set(thread, WAIT_AT_LEAST) ? ">" : "");
	text_add_value(out, is_set(thread, WAIT_STALLED) ? STYLE_WARNING : plain,
		       event_value(thread, TIME_DURATION));
}

static void format_cells(struct text cells[NOW_COLUMNS], const struct row *row)
{
	static const struct event_column name = COLUMN_THREAD, caller = COLUMN_CALLER;
	const struct event *thread = row->thread;
	enum style plain = is_set(thread, WAIT_IDLE) || is_set(thread, WAIT_UNTRACED) ? STYLE_DIM :
											STYLE_PLAIN;
	struct buffer holder = { 0 };

	text_add(&cells[NOW_THREAD], STYLE_PLAIN, row->is_member ? " " : "");
	if (stands_for_several(row)) {
		text_printf(&cells[NOW_THREAD], STYLE_STRONG, "%zu%s ", row->group->threads.count,
			    glyph(GLYPH_TIMES));
		text_add_outside(&cells[NOW_THREAD], plain, thread->task->comm);
	} else {
		column_format(&name, thread, &cells[NOW_THREAD]);
	}
	format_state(&cells[NOW_STATE], thread, plain);
	format_age(&cells[NOW_FOR], thread, plain);
	text_add_value(&cells[NOW_CALL], STYLE_NAME, event_value(thread, WAIT_CALL));
	text_add_value(&cells[NOW_ON], plain, event_value(thread, TIME_ON));
	if (stands_for_several(row) && !row->group->has_one_object)
		text_add(&cells[NOW_ON], STYLE_DIM, " etc.");
	time_format_task(&holder, thread, WAIT_HOLDER_PID);
	text_take(&cells[NOW_HOLDER], plain, &holder);
	column_format(&caller, thread, &cells[NOW_CALLER]);
}

static void fill_table(struct now_view *now, struct table *table, size_t first, size_t end)
{
	table_begin(table);
	for (size_t i = 0; i < NOW_COLUMNS; i++)
		table_add_column(table, &columns[i]);
	for (size_t i = first; i < end; i++) {
		const struct row *row = &now->rows.items[i];
		struct table_row *cells = table_add_row(table, i == now->scroller.selected);

		format_cells(cells->cells, row);
		if (stands_for_several(row))
			cells->mark =
				glyph(map_get(&now->unfolded, row->group->key) ? GLYPH_UNFOLDED :
										 GLYPH_FOLDED);
	}
}

static void draw(struct view *view, struct rect area)
{
	struct now_view *now = now_of(view);
	size_t end = scroller_fit(&now->scroller, now->rows.count, area.height - 1);

	fill_table(now, &now->table, now->scroller.top, end);
	now->table.highlight = screen_search(view->pane->screen);
	table_draw(&now->table, area);
}

static const struct row *selected_row(const struct now_view *now)
{
	return now->scroller.selected < now->rows.count ? &now->rows.items[now->scroller.selected] :
							  NULL;
}

static const struct event *selected(struct view *view)
{
	const struct row *row = selected_row(now_of(view));

	return row ? row->thread : NULL;
}

static void keep_choice(struct now_view *now)
{
	const struct row *row = selected_row(now);

	now->chosen = row ? row->thread->task->tid : 0;
	now->chosen_is_member = row && row->is_member;
}

static bool act(struct view *view, enum action action)
{
	struct now_view *now = now_of(view);
	const struct row *row = selected_row(now);

	if (action == ACTION_OPEN && row && stands_for_several(row)) {
		if (!map_remove(&now->unfolded, row->group->key))
			map_put(&now->unfolded, row->group->key, now);
		keep_choice(now);
		list_rows(now);
	} else if (scroller_act(&now->scroller, action, now->rows.count)) {
		keep_choice(now);
	} else {
		return table_act(&now->table, action);
	}
	return true;
}

static void click(struct view *view, int x, int y)
{
	struct now_view *now = now_of(view);

	scroller_click(&now->scroller, y - 1, now->rows.count);
	keep_choice(now);
}

struct row_search {
	const struct now_view *now;
	const char *text;
};

static bool row_matches(void *context, size_t index)
{
	const struct row_search *search = context;
	struct text cells[NOW_COLUMNS] = { 0 };
	bool found = false;

	format_cells(cells, &search->now->rows.items[index]);
	for (size_t i = 0; i < NOW_COLUMNS; i++) {
		found |= strcasestr(buffer_text(&cells[i].bytes), search->text) != NULL;
		text_free(&cells[i]);
	}
	return found;
}

static bool find(struct view *view, const char *text, int direction)
{
	struct now_view *now = now_of(view);

	if (!scroller_find(&now->scroller, now->rows.count, direction, row_matches,
			   &(struct row_search){ now, text }))
		return false;
	keep_choice(now);
	return true;
}

static void save(struct view *view, struct buffer *out)
{
	struct now_view *now = now_of(view);
	struct table table = { 0 };

	fill_table(now, &table, 0, now->rows.count);
	table_format(&table, out);
	table_free(&table);
	vector_for_each(row, &now->rows) {
		buffer_add_char(out, '\n');
		if (stands_for_several(row))
			buffer_printf(out, "One of %zu:\n", row->group->threads.count);
		text_format_event(out, row->thread, screen_info(view->pane->screen));
	}
}

static void describe(struct view *view, struct text *line)
{
	const struct now_threads *threads = &now_of(view)->threads;

	if (threads->has_look)
		text_printf(line, STYLE_PLAIN, ", %zu thread%s", threads->shown,
			    plural(threads->shown));
	if (threads->deadlocked)
		text_printf(line, STYLE_ERROR, ", %zu in a deadlock", threads->deadlocked);
	if (threads->left_out)
		text_printf(line, STYLE_WARNING, ", %" PRIu64 " left out", threads->left_out);
}

static void add_hints(struct view *view, struct hints *hints)
{
	const struct row *row = selected_row(now_of(view));

	hints_add(hints, ACTION_OPEN, row && stands_for_several(row) ? "Threads" : NULL);
}

const struct view_class now_view = {
	.name = "now",
	.size = sizeof(struct now_view),
	.clear = clear,
	.release = release,
	.settle = settle,
	.draw = draw,
	.describe = describe,
	.add_hints = add_hints,
	.act = act,
	.click = click,
	.selected = selected,
	.find = find,
	.save = save,
};

static const struct now_threads *shown_threads(struct pane *pane)
{
	struct view *view = pane_view(pane);

	return view->class == &now_view ? &now_of(view)->threads : NULL;
}

static void add_holders(const struct now_threads *threads, const struct event *thread,
			struct document *document)
{
	struct id_list told = { 0 };

	id_list_add(&told, thread->task->tid);
	while (told.count <= SHOWN_HOLDERS &&
	       (thread = map_get(&threads->by_tid,
				 event_value(thread, WAIT_HOLDER_TID).as.number)) &&
	       !id_list_has(&told, thread->task->tid)) {
		id_list_add(&told, thread->task->tid);
		document_add_heading(document,
				     told.count == 2 ? "It waits for" : "Which waits for");

		struct text *line = document_add(document);

		text_add_outside(line, STYLE_STRONG, thread->task->comm);
		text_printf(line, STYLE_PLAIN, "/%d%s, which ", thread->task->tid,
			    is_set(thread, WAIT_UNTRACED) ? " (not traced)" : "");
		text_add_value(line, STYLE_PLAIN, event_value(thread, WAIT_ACTIVITY));
		if (thread->stack)
			document_add_stack(document, thread->stack, STACK_WIDTH);
	}
	vector_free(&told);
}

void now_describe_wait(struct pane *pane, const struct event *event, bool brief,
		       struct document *document)
{
	const struct now_threads *threads = shown_threads(pane);
	struct value set = event_value(event, WAIT_SET);

	if (brief)
		return;
	if (set.kind == VALUE_LIST) {
		const char *end = set.as.string->text + set.as.string->length;

		document_add_heading(document, "Descriptors");
		for (const char *member = set.as.string->text; member < end;
		     member += strlen(member) + 1)
			text_add_outside(document_add(document), STYLE_PLAIN, member);
	}
	if (threads && event->task && is_set(event, WAIT_ONGOING))
		add_holders(threads, event, document);
}

bool now_describe_empty(struct pane *pane, struct document *document)
{
	const struct now_threads *threads = shown_threads(pane);

	if (!threads || !threads->has_look || !engine_status(pane->engine).ended)
		return false;
	document_printf(document, STYLE_PLAIN, "No thread is left. v shows where their time went.");
	return true;
}
