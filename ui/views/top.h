#pragma once

#include "ui/view.h"

/* Shows the top view, grouped by copies of these fields, up to the first NULL. */
void top_group_by(struct pane *pane, const char *const keys[MAX_GROUP_KEYS]);
