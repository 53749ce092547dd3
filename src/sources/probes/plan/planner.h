/* Turns a definition into a plan. */
#pragma once

#include "plan.h"

/* NULL sets @err. */
struct probe_plan *plan_make(const struct planner *planner, const char *text, struct error *err);
