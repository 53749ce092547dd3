/* One line of input with readline's keys. A zeroed one is empty. */
#pragma once

#include <ttop/base/vector.h>

#include "ui/terminal/canvas.h"

#define LINE_EDIT_MAX_BYTES 8192

struct line_edit {
	struct buffer line;
	size_t cursor;
	struct name_list *history; /* optional, borrowed: Up and Down go through it */
	size_t recalled;	   /* how far back in it */
	struct buffer killed, draft;
};

const char *line_edit_text(struct line_edit *edit);
/* The cursor goes to the end. */
void line_edit_set(struct line_edit *edit, const char *text);
/* Puts @text in place of what lies between @start and the cursor. */
void line_edit_replace(struct line_edit *edit, size_t start, const char *text);
/* Returns whether the key was an editing key. Enter, Esc and Tab are not. */
bool line_edit_key(struct line_edit *edit, int key);
/* Adds the line to its history. */
void line_edit_remember(struct line_edit *edit);
void line_edit_free(struct line_edit *edit);

/* In the first row of @area, scrolled so that the cursor shows. */
void line_edit_draw(struct line_edit *edit, struct rect area, bool has_cursor);
/* The column, within a drawing of @width, of the byte at @offset. */
int line_edit_column(struct line_edit *edit, size_t offset, int width);
