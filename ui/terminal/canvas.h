/* Drawing on the screen. Everything is clipped to it. */
#pragma once

#include "charset.h"
#include "text.h"

struct rect {
	int x, y, width, height;
};

/* Takes @rows off the top or bottom of @area, and returns them. */
struct rect rect_take_top(struct rect *area, int rows);
struct rect rect_take_bottom(struct rect *area, int rows);
/* @area without @columns on each side. */
struct rect rect_inset(struct rect area, int columns);
/* A rectangle of at most this size in the middle of @area. */
struct rect rect_centre(struct rect area, int width, int height);

/* Sets the styles up for the current terminal. */
void canvas_init(void);
bool canvas_has_colour(void);

/* Starts a frame, and returns the whole screen. */
struct rect canvas_begin(void);
/* Sends the frame, and returns how many cells it changed. */
int canvas_end(void);

void canvas_fill(struct rect area, enum style style);
/*
 * Fills row @row of @area with @text from its column @skip on, and marks a cut. A @background other
 * than STYLE_PLAIN replaces the text's styles, except on search matches.
 */
void canvas_draw(struct rect area, int row, const struct text *text, int skip,
		 enum style background);
/* canvas_draw() from the start, and then frees @text. */
void canvas_put(struct rect area, int row, struct text *text, enum style background);
/* Draws @left and @right at the ends of one row, cutting @left if needed. Frees both. */
void canvas_put_ends(struct rect area, int row, struct text *left, struct text *right,
		     enum style background);
/* A horizontal line with @title in it, which may be empty. Frees @title. */
void canvas_rule(struct rect area, int row, struct text *title);
/* Clears @area and frames it. Returns the inside, with a margin at the sides. */
struct rect canvas_box(struct rect area, const char *title);
/* Shows the cursor there in this frame. */
void canvas_cursor(int x, int y);
void canvas_hide_cursor(void);
