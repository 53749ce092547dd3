/* The threads as they are: state, for how long, in which call, on what and on whom. */
#pragma once

#include "ui/view.h"

extern const struct view_class now_view;

/* For a pane's describe_event(): the descriptors of a set, and the stacks along the chain. */
void now_describe_wait(struct pane *pane, const struct event *event, bool brief,
		       struct document *document);
/* Says so if the Now view is shown and its latest look has no thread. */
bool now_describe_empty(struct pane *pane, struct document *document);
