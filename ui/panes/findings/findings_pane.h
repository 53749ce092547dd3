/* Pane 0: what is wrong. It has no source of its own, and stands on that of the syscalls. */
#pragma once

#include "ui/pane.h"

#define FINDINGS_KEY "0"

extern const struct pane_class findings_pane;

/* At each tick, also while another pane is shown. Returns whether work is left. */
bool findings_pane_catch_up(struct pane *pane, uint64_t deadline_ns);
/* If something is wrong, draws the first finding as one line and takes that off @area. */
void findings_pane_draw_first(struct pane *pane, struct rect *area);
