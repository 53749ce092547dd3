/* Rows in columns that fit the screen. Fill it with the visible rows for each frame. */
#pragma once

#include <ttop/base/vector.h>

#include "ui/terminal/canvas.h"
#include "ui/terminal/keys.h"

#define MAX_COLUMNS 16
/* A column with at least this drop_rank is shown only if the flexible ones have room to spare. */
#define SPARE_ROOM_RANK 3

struct column {
	const char *title;
	int min_width;
	int max_width; /* 0: it takes what is left */
	bool align_right;
	bool cut_start; /* cut at the start, since the end of a path matters most */
	int drop_rank;	/* above 0 it is left out when room is short, the highest first */
	bool hides_if_empty;
	bool keeps_path_ends; /* like cut_start, but only for a cell that holds a path */
	bool shrinks;	      /* towards its min_width, before another column is left out */
};

struct table_row {
	struct text cells[MAX_COLUMNS];
	enum style background; /* STYLE_SELECTED for the selected row */
	bool is_banner;	       /* the first cell spans the row */
	bool keeps_starts;     /* no cell is cut at its start, whatever its column says */
	struct text suffix;    /* follows one cell, and is never cut */
	size_t suffixed_column;
	const char *mark; /* one column before the row, such as "+"; optional */
};

/* A zeroed one is empty. */
struct table {
	struct column columns[MAX_COLUMNS];
	size_t column_count;
	int sorted_column; /* its index plus 1; 0 for none */
	bool descending;
	const char *highlight;

	VECTOR(struct table_row) rows;
	int widest[MAX_COLUMNS]; /* they only grow, so that columns do not jump */
	int shift, gap;
};

/* Removes the columns and rows. The widths and the sideways shift stay. */
void table_begin(struct table *table);
void table_add_column(struct table *table, const struct column *column);
/* The row is valid until the next one is added. */
struct table_row *table_add_row(struct table *table, bool selected);
/* The header takes the first row of @area. */
void table_draw(struct table *table, struct rect area);
/* All rows as plain text, uncut. */
void table_format(const struct table *table, struct buffer *out);
/* Handles scrolling sideways. */
bool table_act(struct table *table, enum action action);
/* Also forgets widths and shift. */
void table_free(struct table *table);
