/* A query as a synthetic event and its triggers. */
#pragma once

#include "plan.h"

int plan_query(struct probe_plan *plan, const struct planner *planner, const char *query,
	       struct error *err);
