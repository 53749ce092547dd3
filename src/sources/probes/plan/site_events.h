/* The events and tracefs lines for a place in code. */
#pragma once

#include "plan.h"

int plan_point(struct probe_plan *plan, const struct planner *planner,
	       struct probe_definition *definition, struct error *err);
