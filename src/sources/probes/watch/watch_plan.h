/* From "mem:..." to the addresses that the processor's debug registers will watch. */
#pragma once

#include "src/sources/probes/plan/plan.h"

/* As many as x86-64 has, and most arm64 processors. */
#define WATCH_REGISTERS 4

/* Adds an event for each register that it takes. */
int plan_watchpoint(struct probe_plan *plan, const struct planner *planner,
		    const struct probe_definition *definition, struct error *err);
