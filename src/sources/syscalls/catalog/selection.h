/* Turns -e, --errno and the screen's switches into the rules that a backend applies. */
#pragma once

#include <ttop/sources/syscalls.h>

#include "catalog.h"

/* What the screen can change. */
struct switches {
	bool failing_only;
	bool interactive, explains;
	struct errno_set routine_sent;
};

static inline void errno_set_add(struct errno_set *set, unsigned int number)
{
	set->bits[number / 8] |= (uint8_t)(1 << number % 8);
}

/* Refuses a term of -e that matches no call, and a selection that is empty. */
int selection_check(const struct syscalls_config *config, const struct catalog *catalog,
		    struct error *err);
/* The names of the calls that -e chooses, for the caller to free. None if there is no -e. */
struct name_list selection_list_calls(const struct syscalls_config *config,
				      const struct catalog *catalog);
void selection_make_rules(struct call_rules *rules, const struct syscalls_config *config,
			  const struct catalog *catalog, const struct switches *switches);

static inline const struct call_plan *rules_plan(const struct call_rules *rules, bool compat,
						 int number)
{
	return &rules->plans[compat][MIN((uint32_t)number, PLANNED_NUMBERS - 1)];
}

static inline const struct call_plan *rules_plan_of(const struct call_rules *rules,
						    const struct record *record)
{
	if (record_is_operation(record))
		return &rules->operations[(uint32_t)record->number % URING_OPCODES].call;
	return rules_plan(rules, record->flags & RECORD_COMPAT, record->number);
}
