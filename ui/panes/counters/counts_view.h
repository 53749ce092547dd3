/* The table of counters, in total, per CPU or per thread. */
#pragma once

#include "ui/view.h"

extern const struct view_class counts_view;

/* The name of the selected row's counter, or NULL. */
const char *counts_view_selected(struct view *view);
/* Moves on to the next breakdown, or with a @step of -1 to the previous. */
void counts_view_cycle(struct view *view, int step);
