/* Finds and runs the rules for a failure. */
#pragma once

#include "src/explain/facts/inquiry.h"

/* Whether any rule is meant for this event. It is cheap enough for the capture thread. */
bool rules_cover(const struct event *event, const struct evidence *evidence);
/* Tries the rules in their order, until one has found the cause. */
bool rules_apply(struct inquiry *inquiry);
