/* Pane 0 of ttop diff. Its last view is the bad run's findings, so it stands in for their pane. */
#pragma once

#include "ui/pane.h"

extern const struct pane_class diff_pane;
