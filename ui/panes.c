#include "pane_private.h"

extern const struct pane_class syscalls_pane, probes_pane, functions_pane, faults_pane,
	counters_pane;

const struct pane_class *const pane_classes[] = {
	&syscalls_pane, &probes_pane, &functions_pane, &faults_pane, &counters_pane, NULL,
};
