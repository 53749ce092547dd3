/* The parts of the functions pane. */
#pragma once

#include <ttop/sources/functions.h>

#include "ui/pane.h"

extern const struct pane_class functions_pane;

/* choose.c */

void functions_open_adder(struct pane *pane, enum function_role role);
void functions_open_remover(struct pane *pane);
/* "tracing", "graphing", "without" */
const char *function_role_verb(enum function_role role);

/* graph.c */

/* False, and opens nothing, unless @event has a call graph. */
bool call_graph_open(struct screen *screen, const struct event *event);
/* The calls that a graphed function made itself. */
void call_graph_summarise(const struct event *event, struct document *document);
