/* Checks a query against its two events, and works out whose hits they are. */
#pragma once

#include "src/sources/probes/plan/plan.h"

struct tep_event;

/* What stands in place of a field. */
enum operand_kind {
	OPERAND_FIELD,
	OPERAND_TIME_NS,
	OPERAND_TIME_US,
	OPERAND_TID,
	OPERAND_CPU,
};

enum operand_kind operand_kind_of(const char *field);

/*
 * Gives each operand of @join->query its side, puts each key's start first, and fills in the rest
 * but for the kinds and the filters. Fails with the nearest spelling.
 */
int join_resolve(struct join_plan *join, struct tep_event *const events[QUERY_SIDES],
		 struct error *err);
