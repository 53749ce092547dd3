/* The kernel filters by numbers. This turns the names that ttop shows back into them. */
#pragma once

#include "layout.h"

/* Whether the event has every field that @filter tests. */
bool layout_can_filter(const struct layout *layout, const char *filter);
/* The filter for the kernel, which the caller frees. NULL sets @err. */
char *kernel_filter_make(struct layout *layout, const char *filter, struct error *err);
