#include "table.h"

#define GAP 1
#define MARGIN 1
#define SHIFT_STEP 16

void table_begin(struct table *table)
{
	vector_for_each(row, &table->rows) {
		for (size_t i = 0; i < MAX_COLUMNS; i++)
			text_free(&row->cells[i]);
		text_free(&row->suffix);
	}
	table->rows.count = 0;
	table->column_count = 0;
}

void table_free(struct table *table)
{
	table_begin(table);
	vector_free(&table->rows);
	*table = (struct table){ 0 };
}

void table_add_column(struct table *table, const struct column *column)
{
	if (table->column_count < MAX_COLUMNS)
		table->columns[table->column_count++] = *column;
}

struct table_row *table_add_row(struct table *table, bool selected)
{
	vector_push(&table->rows,
		    (struct table_row){ .background = selected ? STYLE_SELECTED : STYLE_PLAIN });
	return &table->rows.items[table->rows.count - 1];
}

bool table_act(struct table *table, enum action action)
{
	if (action == ACTION_LEFT)
		table->shift = MAX(table->shift - SHIFT_STEP, 0);
	else if (action == ACTION_RIGHT)
		table->shift += SHIFT_STEP;
	return action == ACTION_LEFT || action == ACTION_RIGHT;
}

static int suffix_width(const struct table_row *row, size_t index)
{
	return row->suffixed_column == index ? row->suffix.width : 0;
}

static int natural_width(const struct table *table, size_t index)
{
	const struct column *column = &table->columns[index];
	int width = 0;

	vector_for_each(row, &table->rows)
		if (!row->is_banner)
			width = MAX(width, row->cells[index].width + suffix_width(row, index));
	if (!width && column->hides_if_empty)
		return 0;
	return MAX(width, (int)strlen(column->title) + (table->sorted_column > 0));
}

/* A width of 0 leaves a column out. */
static int total_width(const struct table *table, const int *widths)
{
	int total = MARGIN;

	for (size_t i = 0; i < table->column_count; i++)
		total += widths[i] ? widths[i] + GAP : 0;
	return total - GAP;
}

/* The least width of a column. Among flexible ones, a path gets twice that of the others. */
static int least_width(const struct column *column, int width, int flexible_floor)
{
	int share = column->cut_start ? flexible_floor : flexible_floor / 2;
	int floor = column->max_width ? column->min_width : MAX(column->min_width, share);

	return MIN(width, floor);
}

/* Leaves out columns of at least @rank until the others fit at their least widths. */
static void drop_columns(const struct table *table, int *widths, int room, int rank,
			 int flexible_floor)
{
	for (;;) {
		int least[MAX_COLUMNS], *chosen = NULL, best = rank - 1;

		for (size_t i = 0; i < table->column_count; i++) {
			const struct column *column = &table->columns[i];

			least[i] = column->max_width && !column->shrinks ?
					   widths[i] :
					   least_width(column, widths[i], flexible_floor);
			if (widths[i] && column->drop_rank > best &&
			    table->sorted_column != (int)i + 1) {
				best = column->drop_rank;
				chosen = &widths[i];
			}
		}
		if (!chosen || total_width(table, least) <= room)
			return;
		*chosen = 0;
	}
}

/* Narrows the column furthest above its least width, until all fit or none can shrink. */
static void narrow_columns(const struct table *table, int *widths, int room, bool only_flexible,
			   bool only_willing)
{
	while (total_width(table, widths) > room) {
		int *chosen = NULL, best = 0;

		for (size_t i = 0; i < table->column_count; i++) {
			const struct column *column = &table->columns[i];
			int spare = widths[i] -
				    least_width(column, widths[i], only_flexible ? room / 3 : 0);

			if (column->max_width &&
			    (only_flexible || (only_willing && !column->shrinks)))
				continue;
			if (spare > best) {
				best = spare;
				chosen = &widths[i];
			}
		}
		if (!chosen)
			return;
		--*chosen;
	}
}

static void fit_widths(struct table *table, int room, int *widths)
{
	for (size_t i = 0; i < table->column_count; i++) {
		int max_width = table->columns[i].max_width;

		table->widest[i] = MAX(table->widest[i], MIN(natural_width(table, i), room));
		widths[i] = max_width ? MIN(table->widest[i], max_width) : table->widest[i];
	}
	drop_columns(table, widths, room, SPARE_ROOM_RANK, room * 2 / 5);
	drop_columns(table, widths, room, 1, 0);
	narrow_columns(table, widths, room, true, true);
	narrow_columns(table, widths, room, false, true);
	narrow_columns(table, widths, room, false, false);
}

static void add_title(const struct table *table, size_t index, struct text *title)
{
	bool sorted = table->sorted_column == (int)index + 1;

	text_add(title, STYLE_PLAIN, table->columns[index].title);
	if (sorted)
		text_add(title, STYLE_PLAIN,
			 glyph(table->descending ? GLYPH_DESCENDING : GLYPH_ASCENDING));
}

/* @x can lie to the left of @area. */
static void draw_cell(struct rect area, int y, int x, int width, const struct column *column,
		      const struct text *text, enum style background)
{
	int spare = width - text->width, skip = spare < 0 && column->cut_start ? -spare : 0;

	if (spare > 0) {
		x += column->align_right ? spare : 0;
		width = text->width;
	}

	int hidden = MAX(MARGIN - x, 0);
	struct rect cell = { area.x + x + hidden, area.y, MIN(width, area.width - x) - hidden,
			     area.height };

	canvas_draw(cell, y, text, skip + hidden, background);
}

static void draw_row(struct table *table, struct rect area, int y, struct table_row *row,
		     const int *widths, bool is_header)
{
	struct text mark = { 0 };
	int x = MARGIN - table->shift;

	if (row->background == STYLE_SELECTED && !canvas_has_colour())
		text_add(&mark, STYLE_PLAIN, ">");
	else if (row->mark)
		text_add(&mark, STYLE_WARNING, row->mark);
	canvas_put(area, y, &mark, row->background);
	if (row->is_banner) {
		draw_cell(area, y, MARGIN, area.width - MARGIN, &(struct column){ 0 }, row->cells,
			  row->background);
		return;
	}
	for (size_t i = 0; i < table->column_count; i++) {
		bool sorted = is_header && table->sorted_column == (int)i + 1;
		struct column column = table->columns[i];
		int room = widths[i] - suffix_width(row, i);

		if (!widths[i])
			continue;
		text_highlight(&row->cells[i], is_header ? NULL : table->highlight);
		column.cut_start &= !row->keeps_starts;
		column.cut_start |=
			column.keeps_path_ends && strchr(buffer_text(&row->cells[i].bytes), '/');
		draw_cell(area, y, x, room, &column, &row->cells[i],
			  sorted ? STYLE_SORTED : row->background);
		if (room < widths[i])
			draw_cell(area, y, x + MIN(room, row->cells[i].width), widths[i] - room,
				  &column, &row->suffix, row->background);
		x += widths[i] + table->gap;
	}
}

void table_draw(struct table *table, struct rect area)
{
	struct table_row header = { .background = STYLE_HEADER };
	int widths[MAX_COLUMNS], y = 0;

	for (size_t i = 0; i < table->column_count; i++) {
		widths[i] = natural_width(table, i);
		add_title(table, i, &header.cells[i]);
	}
	table->shift = CLAMP(table->shift, 0, total_width(table, widths) - area.width);
	if (!table->shift)
		fit_widths(table, area.width, widths);
	/* Spare room goes between the columns. */
	table->gap = GAP + (area.width - total_width(table, widths) >= (int)table->column_count);
	draw_row(table, area, y++, &header, widths, true);
	vector_for_each(row, &table->rows)
		draw_row(table, area, y++, row, widths, false);
	for (size_t i = 0; i < table->column_count; i++)
		text_free(&header.cells[i]);
}

static void format_row(const struct table *table, const struct text *cells, const int *widths,
		       struct buffer *out)
{
	size_t start = out->length;

	for (size_t i = 0; i < table->column_count; i++) {
		size_t spare = MAX(widths[i] - cells[i].width, 0);
		size_t before = table->columns[i].align_right ? spare : 0;

		buffer_add_repeat(out, ' ', before);
		buffer_add(out, cells[i].bytes.data, cells[i].bytes.length);
		buffer_add_repeat(out, ' ', spare - before + 2);
	}
	while (out->length > start && out->data[out->length - 1] == ' ')
		out->length--;
	buffer_add_char(out, '\n');
}

void table_format(const struct table *table, struct buffer *out)
{
	const int widest_padded = 64;
	struct text titles[MAX_COLUMNS] = { 0 };
	int widths[MAX_COLUMNS];

	for (size_t i = 0; i < table->column_count; i++) {
		widths[i] = MIN(natural_width(table, i), widest_padded);
		text_add(&titles[i], STYLE_PLAIN, table->columns[i].title);
	}
	format_row(table, titles, widths, out);
	vector_for_each(row, &table->rows)
		format_row(table, row->cells, widths, out);
	for (size_t i = 0; i < table->column_count; i++)
		text_free(&titles[i]);
}
