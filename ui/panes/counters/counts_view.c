#include "counts_view.h"

#include <ttop/base/hash.h>
#include <ttop/base/units.h>

#include "trends.h"

#define WHOLE SIZE_MAX
#define MIN_SPARK_WIDTH 5

enum counts_column {
	COUNTS_PART,
	COUNTS_NAME,
	COUNTS_TOTAL,
	COUNTS_RATE,
	COUNTS_FIGURE,
	COUNTS_SPARK,
	COUNTS_COLUMNS,
};

struct row {
	size_t counter;
	size_t part; /* WHOLE for a counter that no part supports */
	uint64_t total;
};

struct counts {
	struct view view;
	struct trends trends;
	struct map accepted; /* the hashes of the names that pass the filter */
	VECTOR(struct row) rows;
	struct scroller scroller;
	struct table table;
	const char *sought;
};

static const char *const breakdown_names[BREAKDOWN_COUNT] = { "in total", "per CPU", "per thread" };

static struct counts *counts_of(struct view *view)
{
	return container_of(view, struct counts, view);
}

static const struct count_grid *grid_of(const struct counts *counts)
{
	return &counts->trends.builder.grid;
}

static bool can_count(const struct view *view)
{
	return view->pane->status.state == SOURCE_RUNNING &&
	       !engine_status(view->pane->engine).ended;
}

static int compare_rows(const void *first, const void *second)
{
	const struct row *a = first, *b = second;

	if (a->counter != b->counter)
		return COMPARE(a->counter, b->counter);
	return a->total != b->total ? COMPARE(b->total, a->total) : COMPARE(a->part, b->part);
}

static void list_rows(struct counts *counts, size_t index)
{
	const struct count_grid *grid = grid_of(counts);
	size_t before = counts->rows.count;

	for (size_t part = 0; part < grid_part_count(grid); part++) {
		struct reading sum = grid_sum(grid, &grid->counters.items[index], part);

		if (sum.supported)
			vector_push(&counts->rows,
				    (struct row){ index, part, reading_scaled(sum) });
	}
	if (counts->rows.count == before)
		vector_push(&counts->rows, (struct row){ index, WHOLE });
}

static void settle(struct view *view)
{
	struct counts *counts = counts_of(view);
	const struct count_grid *grid = grid_of(counts);

	trends_update(&counts->trends, &view->pane->history);
	counts->rows.count = 0;
	if (!grid_tells_apart(grid, grid->breakdown))
		return;
	for (size_t i = 0; i < grid->counters.count; i++)
		if (!view->pane->filter ||
		    map_get(&counts->accepted, hash_text(grid->counters.items[i].name)))
			list_rows(counts, i);
	if (grid->breakdown == BREAKDOWN_THREAD)
		vector_sort(&counts->rows, compare_rows);
}

static void add(struct view *view, const struct event *event, uint64_t number)
{
	map_put(&counts_of(view)->accepted, hash_text(event->type->name), view);
}

static void clear(struct view *view)
{
	struct counts *counts = counts_of(view);

	trends_clear(&counts->trends);
	map_free(&counts->accepted, NULL);
	vector_free(&counts->rows);
}

static void release(struct view *view)
{
	table_free(&counts_of(view)->table);
}

static void add_part(struct text *cell, const struct count_grid *grid, size_t part)
{
	if (grid->breakdown == BREAKDOWN_CPU) {
		text_printf(cell, STYLE_PLAIN, "%d", grid->cpus.items[part]);
	} else if (grid->breakdown == BREAKDOWN_THREAD) {
		text_add_outside(cell, STYLE_PLAIN, grid->threads.items[part].comm);
		text_printf(cell, STYLE_DIM, "/%d", grid->threads.items[part].tid);
	}
}

static void add_total(struct text *cell, const struct counter *counter, struct reading sum)
{
	bool counted = reading_is_counted(sum);
	struct buffer amount = { 0 };

	counter_format_amount(&amount, counter, sum);
	text_take(cell,
		  counted	? STYLE_STRONG :
		  sum.supported ? STYLE_WARNING :
				  STYLE_DIM,
		  &amount);
	if (counted && *counter->unit) {
		text_add(cell, STYLE_DIM, " ");
		text_add_outside(cell, STYLE_DIM, counter->unit);
	}
	if (counted && sum.running_ns < sum.enabled_ns)
		text_printf(cell, STYLE_WARNING, " (%.1f%%)",
			    100 * (double)sum.running_ns / (double)sum.enabled_ns);
}

static const struct trend *trend_of(const struct counts *counts, const struct row *row)
{
	const struct counter *counter = &grid_of(counts)->counters.items[row->counter];
	const struct trend *trend = trends_find(&counts->trends, counter, row->part);

	return trend && reading_is_counted(trend->last) ? trend : NULL;
}

/* All but the sparkline. */
static void fill_cells(const struct counts *counts, const struct row *row, struct text *cells)
{
	const struct count_grid *grid = grid_of(counts);
	const struct counter *counter = &grid->counters.items[row->counter];
	const struct trend *trend = trend_of(counts, row);
	struct buffer figure = { 0 };

	text_add_outside(&cells[COUNTS_NAME], row->part == WHOLE ? STYLE_DIM : STYLE_NAME,
			 counter->name);
	if (row->part == WHOLE) {
		add_total(&cells[COUNTS_TOTAL], counter, (struct reading){ 0 });
		return;
	}
	add_part(&cells[COUNTS_PART], grid, row->part);
	add_total(&cells[COUNTS_TOTAL], counter, grid_sum(grid, counter, row->part));
	if (trend && trend->rates[TREND_LENGTH - 1] > 0 && trend->rates[TREND_LENGTH - 1] < 9.95)
		text_printf(&cells[COUNTS_RATE], STYLE_PLAIN, "%.1f",
			    trend->rates[TREND_LENGTH - 1]);
	else if (trend)
		text_add_count(&cells[COUNTS_RATE], STYLE_PLAIN, trend->rates[TREND_LENGTH - 1]);
	counter_format_figure(&figure, grid, counter, row->part);
	text_take(&cells[COUNTS_FIGURE], STYLE_PLAIN, &figure);
}

/*
 * Fills @table with the rows from @first to @end, and gives the sparklines what is left of @width.
 */
static void fill_table(const struct counts *counts, struct table *table, size_t first, size_t end,
		       int width)
{
	static const char *const part_titles[BREAKDOWN_COUNT] = { "", "CPU", "THREAD" };
	const struct column columns[COUNTS_COLUMNS] = {
		[COUNTS_PART] = { part_titles[counts->trends.breakdown], 16, 23,
				  .cut_start = true },
		[COUNTS_NAME] = { "COUNTER", 28, 60, .cut_start = true },
		[COUNTS_TOTAL] = { "TOTAL", 5, 40, .align_right = true },
		[COUNTS_RATE] = { " PER SEC", 8, 8, .align_right = true },
		[COUNTS_FIGURE] = { " DERIVED", 8, 30, .drop_rank = 1 },
		[COUNTS_SPARK] = { "TREND", MIN_SPARK_WIDTH, TREND_LENGTH, .drop_rank = 2 },
	};

	table_begin(table);
	for (size_t i = first; i < end; i++) {
		struct text *cells = table_add_row(table, i == counts->scroller.selected)->cells;

		text_add(&cells[COUNTS_FIGURE], STYLE_PLAIN, " ");
		fill_cells(counts, &counts->rows.items[i], cells);
	}
	for (size_t column = 0; column < COUNTS_SPARK; column++) {
		int widest = MAX(table->widest[column], (int)strlen(columns[column].title));

		vector_for_each(row, &table->rows)
			widest = MAX(widest, row->cells[column].width);
		width -= widest ? MIN(widest, columns[column].max_width) + 1 : 0;
		table_add_column(table, &columns[column]);
	}
	width = CLAMP(width - 1, MIN_SPARK_WIDTH, TREND_LENGTH);
	table_add_column(table, &columns[COUNTS_SPARK]);
	table->widest[COUNTS_SPARK] = width;
	for (size_t i = first; i < end; i++) {
		const struct trend *trend = trend_of(counts, &counts->rows.items[i]);

		if (trend)
			text_add_sparkline(&table->rows.items[i - first].cells[COUNTS_SPARK],
					   STYLE_GOOD, trend->rates + TREND_LENGTH - width, width);
	}
}

static void explain_emptiness(struct view *view, struct rect area)
{
	const struct count_grid *grid = grid_of(counts_of(view));
	const char *breakdown = breakdown_names[grid->breakdown];
	struct document document = { 0 };

	document_add(&document);
	if (!grid_tells_apart(grid, grid->breakdown)) {
		document_printf(&document, STYLE_PLAIN, "These counts were not taken %s.",
				breakdown);
		if (can_count(view))
			document_printf(&document, STYLE_DIM,
					"Enter counts anew, %s. v goes on to the next view.",
					breakdown);
	} else if (grid->counters.count) {
		document_printf(&document, STYLE_PLAIN, "No counter matches the filter.");
	} else {
		document_printf(&document, STYLE_PLAIN, "There are no counters. a adds one.");
	}
	document_draw(&document, rect_inset(area, 1));
	document_free(&document);
}

static void draw(struct view *view, struct rect area)
{
	struct counts *counts = counts_of(view);
	size_t end = scroller_fit(&counts->scroller, counts->rows.count, area.height - 1);

	if (!counts->rows.count) {
		explain_emptiness(view, area);
		return;
	}
	fill_table(counts, &counts->table, counts->scroller.top, end, area.width);
	counts->table.highlight = screen_search(view->pane->screen);
	table_draw(&counts->table, area);
}

static void describe(struct view *view, struct text *line)
{
	const struct counts *counts = counts_of(view);

	text_printf(line, STYLE_PLAIN, " %s", breakdown_names[counts->trends.breakdown]);
	if (grid_of(counts)->elapsed_ns >= NS_PER_S)
		text_printf(line, STYLE_PLAIN, " for %.0f s",
			    (double)grid_of(counts)->elapsed_ns / NS_PER_S);
}

static void save(struct view *view, struct buffer *out)
{
	struct counts *counts = counts_of(view);
	struct table table = { 0 };

	fill_table(counts, &table, 0, counts->rows.count, INT16_MAX);
	table_format(&table, out);
	buffer_printf(out, "\n%.3f seconds elapsed\n",
		      (double)grid_of(counts)->elapsed_ns / NS_PER_S);
	table_free(&table);
}

static bool act(struct view *view, enum action action)
{
	struct counts *counts = counts_of(view);

	if (action == ACTION_OPEN && can_count(view))
		counters_set_breakdown(view->pane->source, counts->trends.breakdown, true);
	return action == ACTION_OPEN || table_act(&counts->table, action) ||
	       scroller_act(&counts->scroller, action, counts->rows.count);
}

static void add_hints(struct view *view, struct hints *hints)
{
	if (can_count(view))
		hints_add(hints, ACTION_OPEN, "Count anew");
}

static void click(struct view *view, int x, int y)
{
	scroller_click(&counts_of(view)->scroller, y - 1, counts_of(view)->rows.count);
}

static bool row_matches(void *context, size_t index)
{
	const struct counts *counts = context;
	struct text cells[COUNTS_COLUMNS] = { 0 };
	bool matches = false;

	fill_cells(counts, &counts->rows.items[index], cells);
	for (size_t i = 0; i < COUNTS_COLUMNS; i++) {
		matches = matches || strcasestr(buffer_text(&cells[i].bytes), counts->sought);
		text_free(&cells[i]);
	}
	return matches;
}

static bool find(struct view *view, const char *text, int direction)
{
	struct counts *counts = counts_of(view);

	counts->sought = text;
	return scroller_find(&counts->scroller, counts->rows.count, direction, row_matches, counts);
}

const char *counts_view_selected(struct view *view)
{
	const struct counts *counts = counts_of(view);
	size_t selected = counts->scroller.selected;

	if (selected >= counts->rows.count)
		return NULL;
	return grid_of(counts)->counters.items[counts->rows.items[selected].counter].name;
}

static void format_like(struct view *view, struct buffer *filter)
{
	const char *name = counts_view_selected(view);

	if (name)
		filter_format_term(filter, "name", name, strlen(name));
}

void counts_view_cycle(struct view *view, int step)
{
	struct counts *counts = counts_of(view);
	struct trends *trends = &counts->trends;

	trends->breakdown = (trends->breakdown + BREAKDOWN_COUNT + step) % BREAKDOWN_COUNT;
	trends->has_breakdown = true;
	counters_set_breakdown(view->pane->source, trends->breakdown, false);
	counts->scroller = (struct scroller){ 0 };
	table_free(&counts->table);
	trends_clear(trends);
	settle(view);
}

const struct view_class counts_view = {
	.name = "counts",
	.size = sizeof(struct counts),
	.clear = clear,
	.release = release,
	.add = add,
	.settle = settle,
	.draw = draw,
	.describe = describe,
	.add_hints = add_hints,
	.act = act,
	.click = click,
	.find = find,
	.format_like = format_like,
	.save = save,
};
