#pragma once

#include "ui/view.h"

extern const struct pane_class faults_pane;
extern const struct view_class address_map_view;

void fault_inspector_open(struct pane *pane, const struct event *event);
