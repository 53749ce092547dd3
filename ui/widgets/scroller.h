/* The selected row and the visible part of a list. A zeroed one is at the top. */
#pragma once

#include "ui/terminal/keys.h"

struct scroller {
	size_t selected, top;
	size_t height; /* as last drawn */
};

/* Handles the actions that move in a list of @count rows. */
bool scroller_act(struct scroller *scroller, enum action action, size_t count);
/* Before drawing: brings the selection into view. Returns the index after the last visible row. */
size_t scroller_fit(struct scroller *scroller, size_t count, int height);
/* Selects the visible row @y, if there is one. */
void scroller_click(struct scroller *scroller, int y, size_t count);
/* Selects the next row that matches, going round; @direction is as for a view's find(). */
bool scroller_find(struct scroller *scroller, size_t count, int direction,
		   bool (*matches)(void *context, size_t index), void *context);
