#pragma once

#include <ttop/explain/diff.h>

#include "ui/screen/screen_private.h"
#include "ui/view.h"

extern const struct view_class changes_view, diff_flame_view;

static inline const struct diff *diff_of(const struct view *view)
{
	return view->pane->screen->options.diff;
}
