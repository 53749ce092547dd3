#include "scroller.h"

bool scroller_act(struct scroller *scroller, enum action action, size_t count)
{
	size_t last = count - (count > 0), page = MAX(scroller->height, 2) - 1;

	switch (action) {
	case ACTION_UP:
		scroller->selected -= scroller->selected > 0;
		break;
	case ACTION_DOWN:
		scroller->selected++;
		break;
	case ACTION_PAGE_UP:
		scroller->selected -= MIN(page, scroller->selected);
		scroller->top -= MIN(page, scroller->top);
		break;
	case ACTION_PAGE_DOWN:
		scroller->selected += page;
		scroller->top += page;
		break;
	case ACTION_FIRST:
		scroller->selected = 0;
		break;
	case ACTION_LAST:
		scroller->selected = last;
		break;
	default:
		return false;
	}
	scroller->selected = MIN(scroller->selected, last);
	return true;
}

size_t scroller_fit(struct scroller *scroller, size_t count, int height)
{
	size_t rows = MAX(height, 1);

	scroller->height = rows;
	scroller->selected = MIN(scroller->selected, count - (count > 0));
	scroller->top = MIN(scroller->top, MIN(scroller->selected, count - MIN(count, rows)));
	if (scroller->selected >= scroller->top + rows)
		scroller->top = scroller->selected - rows + 1;
	return MIN(count, scroller->top + MAX(height, 0));
}

void scroller_click(struct scroller *scroller, int y, size_t count)
{
	if (y >= 0 && scroller->top + y < count)
		scroller->selected = scroller->top + y;
}

bool scroller_find(struct scroller *scroller, size_t count, int direction,
		   bool (*matches)(void *context, size_t index), void *context)
{
	size_t step = direction < 0 ? count - 1 : 1;

	for (size_t tried = 0, at = scroller->selected + (direction ? step : 0); tried < count;
	     tried++, at += step) {
		at %= count;
		if (matches(context, at)) {
			scroller->selected = at;
			return true;
		}
	}
	return false;
}
