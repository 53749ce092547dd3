/* The filter after "if", for hits that ttop makes and the kernel never sees. */
#pragma once

#include <ttop/event/filter.h>

#include "src/sources/probes/tracefs/layout.h"

/* @text is a kernel filter on an event with this layout. NULL if ttop's filters cannot say it. */
struct filter *hit_filter_make(const char *text, const struct layout *layout);
