/* Events in the order of time, with repeats and path searches folded into one row each. */
#include <ttop/base/escape.h>
#include <ttop/base/file.h>

#include "ui/columns.h"
#include "ui/pane_private.h"

#define MAX_ROW_COUNT ((1u << 30) - 1)

struct row {
	uint64_t last; /* the number of its latest event */
	uint32_t span; /* back from there to its first */
	uint32_t count : 30, is_search : 1, is_gap : 1;
};

struct stream_view {
	struct view view;
	/* Copies of fatal events that were evicted. They are shown before the rows. */
	struct event_copies kept;
	uint64_t kept_as_of;
	VECTOR(struct row) rows;
	size_t start;	  /* the rows before it are evicted */
	uint64_t removed; /* from the vector, so that index + removed names a row for good */
	struct search_row {
		uint64_t first, row;
		uint32_t members;
		bool is_found;
	} search_rows[OPEN_SEARCHES];
	struct scroller scroller;
	bool stopped; /* the user has moved up */
	struct table table;
};

struct stream_search {
	struct stream_view *stream;
	struct filter *word;
};

static struct stream_view *stream_of(struct view *view)
{
	return container_of(view, struct stream_view, view);
}

static size_t row_count(const struct stream_view *stream)
{
	return stream->kept.count + stream->rows.count - stream->start;
}

/* Returns NULL for an evicted fatal event, which has no row. */
static const struct row *row_at(const struct stream_view *stream, size_t index)
{
	return index < stream->kept.count ?
		       NULL :
		       &stream->rows.items[stream->start + index - stream->kept.count];
}

static const struct event *event_at(const struct stream_view *stream, size_t index)
{
	const struct row *row = row_at(stream, index);

	return row ? history_at(&stream->view.pane->history, row->last) : stream->kept.items[index];
}

static void extend(struct row *row, uint64_t number)
{
	row->span += (uint32_t)(number - row->last);
	row->last = number;
	row->count++;
}

/* NULL if the search has no row, or it is evicted. */
static struct row *row_of_search(struct stream_view *stream, const struct search_row *search)
{
	uint64_t index = search->row - 1 - stream->removed;

	return index < stream->start || index >= stream->rows.count ? NULL :
								      &stream->rows.items[index];
}

/* Returns whether the event belongs to a search that has a row already. */
static bool join_search(struct stream_view *stream, uint64_t number)
{
	struct search_place place = searches_place(&stream->view.pane->searches, number);
	struct search_row *known = &stream->search_rows[place.first % OPEN_SEARCHES];
	struct row *row = row_of_search(stream, known);

	if (!place.is_member || known->first != place.first || !row)
		return false;
	row->is_search = true;
	known->members++;
	if (place.is_try)
		extend(row, number);
	return true;
}

static bool join_repeat(struct stream_view *stream, const struct event *event, uint64_t number)
{
	const struct pane *pane = stream->view.pane;

	if (stream->rows.count == stream->start)
		return false;

	struct row *row = &stream->rows.items[stream->rows.count - 1];

	if (row->is_search || row->count == MAX_ROW_COUNT || row->last < pane->history.first ||
	    number - row->last > UINT32_MAX - row->span ||
	    searches_place(&pane->searches, number).has_several ||
	    !event_repeats(history_at(&pane->history, row->last), event))
		return false;
	extend(row, number);
	return true;
}

/* Consecutive gaps share one row, which counts their lost events. */
static void add_gap(struct stream_view *stream, const struct event *gap, uint64_t number)
{
	struct row *last = stream->rows.count > stream->start ?
				   &stream->rows.items[stream->rows.count - 1] :
				   NULL;
	uint64_t lost = event_value(gap, GAP_COUNT).as.number;

	if (!last || !last->is_gap || lost > MAX_ROW_COUNT - last->count) {
		vector_push(&stream->rows, (struct row){ .is_gap = true });
		last = &stream->rows.items[stream->rows.count - 1];
	}
	last->last = number;
	last->count = (last->count + MIN(lost, MAX_ROW_COUNT)) & MAX_ROW_COUNT;
}

static void add(struct view *view, const struct event *event, uint64_t number)
{
	struct stream_view *stream = stream_of(view);

	if (event->flags & EVENT_GAP) {
		add_gap(stream, event, number);
		return;
	}
	if (!view->scope.unfolded &&
	    (join_search(stream, number) || join_repeat(stream, event, number)))
		return;
	vector_push(&stream->rows, (struct row){ .last = number, .count = 1 });

	struct search_place place = searches_place(&view->pane->searches, number);

	if (place.is_try)
		stream->search_rows[place.first % OPEN_SEARCHES] =
			(struct search_row){ place.first, stream->removed + stream->rows.count, 1,
					     place.is_found };
}

static void remove_search(struct stream_view *stream, struct search_row *search, size_t index)
{
	size_t shown = stream->kept.count + index - stream->start;
	uint64_t row = search->row;

	vector_remove(&stream->rows, index, 1);
	stream->scroller.selected -= stream->scroller.selected > shown;
	stream->scroller.top -= stream->scroller.top > shown;
	stream->view.accepted -= search->members;
	stream->view.noise += stream->view.pane->missing_only ? 0 : search->members;
	search->row = 0;
	for (size_t i = 0; i < OPEN_SEARCHES; i++)
		stream->search_rows[i].row -= stream->search_rows[i].row > row;
}

/* A program that was held up can find its file after the pane has stopped waiting for that. */
static void remove_found_searches(struct stream_view *stream)
{
	const struct pane *pane = stream->view.pane;

	for (size_t i = 0; i < OPEN_SEARCHES; i++) {
		struct search_row *search = &stream->search_rows[i];
		const struct row *row = row_of_search(stream, search);

		if (!row || search->is_found ||
		    !searches_place(&pane->searches, search->first).is_found)
			continue;
		search->is_found = true;
		if (row->last >= pane->history.first &&
		    !view_accepts(&stream->view, history_at(&pane->history, row->last), row->last))
			remove_search(stream, search, (size_t)(row - stream->rows.items));
	}
}

static void refresh_kept(struct stream_view *stream)
{
	struct pane *pane = stream->view.pane;
	struct event_copies fatal = { 0 };

	stream->kept_as_of = pane->history.first;
	event_copies_free(&stream->kept);
	store_copy_fatal(engine_store(pane->engine), pane->entry->source, &fatal);
	vector_for_each(copy, &fatal) {
		if (history_has_passed(&pane->history, *copy) &&
		    view_accepts(&stream->view, *copy, UINT64_MAX))
			vector_push(&stream->kept, *copy);
		else
			event_free(*copy);
	}
	vector_free(&fatal);
	stream->view.accepted = MAX(stream->view.accepted, stream->kept.count);
}

static void shift_index(size_t *index, size_t kept_before, size_t kept_now, size_t evicted)
{
	if (*index >= kept_before)
		*index = kept_now + *index - kept_before - MIN(*index - kept_before, evicted);
}

static void settle(struct view *view)
{
	struct stream_view *stream = stream_of(view);
	uint64_t first = view->pane->history.first;
	size_t start = stream->start, kept = stream->kept.count;

	remove_found_searches(stream);
	/*
	 * Rows are ordered by their first event, and stay while their last event is in the history.
	 */
	for (size_t i = start; i < stream->rows.count; i++) {
		const struct row *row = &stream->rows.items[i];

		if (row->last - row->span >= first)
			break;
		if (row->last < first)
			stream->start = i + 1;
	}
	if (stream->kept_as_of != first)
		refresh_kept(stream);
	shift_index(&stream->scroller.selected, kept, stream->kept.count, stream->start - start);
	shift_index(&stream->scroller.top, kept, stream->kept.count, stream->start - start);
	if (stream->start > stream->rows.count / 8) {
		vector_remove(&stream->rows, 0, stream->start);
		stream->removed += stream->start;
		stream->start = 0;
	}
	if (stream->stopped)
		return;
	scroller_act(&stream->scroller, ACTION_LAST, row_count(stream));
	if (row_count(stream) > 1 && event_at(stream, stream->scroller.selected)->flags & EVENT_GAP)
		stream->scroller.selected--;
}

static void clear(struct view *view)
{
	struct stream_view *stream = stream_of(view);

	event_copies_free(&stream->kept);
	vector_free(&stream->rows);
	table_free(&stream->table);
	*stream = (struct stream_view){ *view };
}

static void format_search(const struct event *last_try, unsigned int failures, bool found,
			  struct text *out)
{
	unsigned int tries = failures + found;

	text_add_outside(out, STYLE_PLAIN, search_file_name(last_try));
	text_printf(out, STYLE_DIM, ": tried %u director%s", tries, tries == 1 ? "y" : "ies");
	if (!found)
		text_add(out, STYLE_WARNING, ", never found");
}

/* A single failed try also counts as a path search if the next try found the file. */
static bool shows_search(const struct stream_view *stream, const struct row *row)
{
	if (!row || stream->view.scope.unfolded)
		return false;

	struct search_place place = searches_place(&stream->view.pane->searches, row->last);

	return row->is_search ||
	       (row->count == 1 && place.is_try && place.is_found && place.has_several);
}

static bool shows_field(const struct event_column *column, const char *field)
{
	return column->field && !strcmp(column->field, field);
}

static void format_gap(const struct event *gap, uint64_t lost, struct text *out)
{
	struct buffer words = { 0 };

	buffer_printf(&words, "%s%s ", glyph(GLYPH_HORIZONTAL), glyph(GLYPH_HORIZONTAL));
	text_format_gap(&words, gap, lost);
	buffer_printf(&words, " %s%s", glyph(GLYPH_HORIZONTAL), glyph(GLYPH_HORIZONTAL));
	text_take(out, STYLE_WARNING, &words);
}

/* A path search has the time of its first try, which keeps the rows in order. */
static uint64_t time_of(const struct stream_view *stream, size_t index)
{
	const struct history *history = &stream->view.pane->history;
	const struct row *row = row_at(stream, index);

	if (row && row->is_search && row->last - row->span >= history->first)
		return history_at(history, row->last - row->span)->time_ns;
	return event_at(stream, index)->time_ns;
}

static void add_table_row(struct stream_view *stream, size_t index)
{
	const struct pane *pane = stream->view.pane;
	const struct event *event = event_at(stream, index);
	const struct row *row = row_at(stream, index);
	struct table_row *out = table_add_row(&stream->table, index == stream->scroller.selected);
	bool is_search = shows_search(stream, row);
	bool found = is_search && searches_place(&pane->searches, row->last).is_found;

	if (event->flags & EVENT_GAP) {
		out->is_banner = true;
		format_gap(event, row->count, out->cells);
		return;
	}
	if (event->flags & EVENT_FATAL) {
		out->mark = "!";
		out->background = out->background ? out->background : STYLE_ALARM;
	}
	for (size_t i = 0; i < stream->table.column_count; i++) {
		const struct event_column *column = &pane->class->columns[i];
		struct text *cell = &out->cells[i];
		bool folds = column->shows_repeats && row;

		if (folds && is_search)
			format_search(event, row->count, found, cell);
		else if (found && shows_field(column, "errno"))
			text_add(cell, STYLE_GOOD, "found");
		else if (shows_field(column, "time"))
			text_add_time(cell, column->style, screen_info(pane->screen),
				      time_of(stream, index), false);
		else
			column_format(column, event, cell);
		if (!folds || row->count == 1 || is_search)
			continue;
		text_printf(&out->suffix, STYLE_STRONG, " %s", glyph(GLYPH_TIMES));
		text_add_count(&out->suffix, STYLE_STRONG, row->count);
		out->suffixed_column = i;
	}
	out->keeps_starts = is_search;
}

static void draw(struct view *view, struct rect area)
{
	struct stream_view *stream = stream_of(view);
	const struct event_column *columns = view->pane->class->columns;

	/* Scrolls only when drawing, since a click refers to the rows that were last drawn. */
	if (!stream->stopped)
		stream->scroller.top = SIZE_MAX;

	size_t end = scroller_fit(&stream->scroller, row_count(stream), area.height - 1);

	table_begin(&stream->table);
	stream->table.highlight = screen_search(view->pane->screen);
	for (size_t i = 0; i < columns_count(columns, MAX_COLUMNS); i++)
		table_add_column(&stream->table, &columns[i].column);
	for (size_t i = stream->scroller.top; i < end; i++)
		add_table_row(stream, i);
	table_draw(&stream->table, area);
}

static const struct event *selected(struct view *view)
{
	struct stream_view *stream = stream_of(view);

	if (stream->scroller.selected >= row_count(stream))
		return NULL;

	const struct event *event = event_at(stream, stream->scroller.selected);

	return event->flags & EVENT_GAP ? NULL : event;
}

static bool is_in_search(const struct scope *scope, const struct event *event, uint64_t number)
{
	struct search_place place = searches_place(&scope->parent->pane->searches, number);

	return place.is_member && place.first == scope->key;
}

static bool open_search(struct stream_view *stream)
{
	struct pane *pane = stream->view.pane;
	const struct event *event = selected(&stream->view);
	const struct row *row = event ? row_at(stream, stream->scroller.selected) : NULL;
	struct buffer title = { 0 };

	if (!shows_search(stream, row))
		return false;
	buffer_add_text(&title, "the search for ");
	escape_c_string(&title, search_file_name(event));
	pane_drill_down(pane,
			&(struct scope){ is_in_search, &stream->view,
					 searches_place(&pane->searches, row->last).first, true },
			buffer_text(&title));
	buffer_free(&title);
	return true;
}

static bool act(struct view *view, enum action action)
{
	struct stream_view *stream = stream_of(view);

	if (action == ACTION_OPEN)
		return open_search(stream);
	if (!scroller_act(&stream->scroller, action, row_count(stream)))
		return table_act(&stream->table, action);
	if (action == ACTION_UP || action == ACTION_PAGE_UP || action == ACTION_FIRST)
		stream->stopped = true;
	else if (action == ACTION_LAST)
		stream->stopped = false;
	return true;
}

static void click(struct view *view, int x, int y)
{
	struct stream_view *stream = stream_of(view);

	scroller_click(&stream->scroller, y - 1, row_count(stream));
	stream->stopped = true;
}

static bool follows(struct view *view)
{
	const struct pane *pane = view->pane;

	return !stream_of(view)->stopped && !pane->paused && !engine_status(pane->engine).ended;
}

static bool row_matches(void *context, size_t index)
{
	struct stream_search *search = context;

	return filter_matches(search->word, event_at(search->stream, index));
}

/* Searches with a filter of one word, which is much faster than formatting each row. */
static bool find(struct view *view, const char *text, int direction)
{
	struct stream_search search = { stream_of(view) };
	struct buffer quoted = { 0 };
	struct error ignored;
	size_t column;

	buffer_add_char(&quoted, '"');
	for (; *text; text++)
		buffer_printf(&quoted, "%s%c", *text == '"' ? "\\" : "", *text);
	buffer_add_char(&quoted, '"');
	search.word = filter_parse(buffer_text(&quoted), &column, &ignored);

	bool found =
		search.word && scroller_find(&search.stream->scroller, row_count(search.stream),
					     direction, row_matches, &search);

	search.stream->stopped |= found;
	filter_free(search.word);
	buffer_free(&quoted);
	return found;
}

static void describe(struct view *view, struct text *line)
{
	struct stream_view *stream = stream_of(view);

	if (stream->stopped && row_count(stream))
		text_printf(line, STYLE_DIM, " %zu/%zu", stream->scroller.selected + 1,
			    row_count(stream));
}

static void add_hints(struct view *view, struct hints *hints)
{
	if (stream_of(view)->stopped)
		hints_add(hints, ACTION_LAST, NULL);
	if (selected(view))
		hints_add(hints, ACTION_OPEN, NULL);
}

const struct view_class stream_view = {
	.name = "stream",
	.size = sizeof(struct stream_view),
	.skips_noise = true,
	.clear = clear,
	.add = add,
	.settle = settle,
	.draw = draw,
	.describe = describe,
	.add_hints = add_hints,
	.act = act,
	.click = click,
	.selected = selected,
	.follows = follows,
	.find = find,
};

void pane_drill_down(struct pane *pane, const struct scope *scope, const char *title)
{
	struct view *view = pane_push_view(pane, &stream_view);

	view->scope = *scope;
	view->title = xstrdup(title);
}
