#include "backend.h"

#include "events/calls.h"
#include "events/signals_and_exits.h"
#include "events/socket_failures.h"

/* In capture. */
static void make_rules(void *context)
{
	struct syscalls *syscalls = context;
	struct switches switches = syscalls_switches(syscalls);

	selection_make_rules(&syscalls->rules, syscalls->config, &syscalls->catalog, &switches);
}

void syscalls_update_rules(struct syscalls *syscalls)
{
	capture_call(syscalls->source.engine, make_rules, syscalls);
}

int syscalls_prepare(struct syscalls *syscalls, struct error *err)
{
	if (selection_check(syscalls->config, &syscalls->catalog, err))
		return -1;
	syscalls_update_rules(syscalls);
	for (size_t number = 0; number < PLANNED_NUMBERS - 1; number++)
		if (syscalls->catalog.planned[0][number])
			events_call_type(syscalls, syscalls->catalog.planned[0][number]);
	signals_and_exits_add_types(syscalls);
	socket_failures_add_types(syscalls);
	return 0;
}

bool syscalls_hides(struct syscalls *syscalls, const struct record *record)
{
	const struct call_rules *rules = &syscalls->rules;
	uint32_t error = syscalls_errno(syscalls, record);

	if (!errno_set_has(&rules->hidden, error) ||
	    !plan_is_routine(rules_plan_of(rules, record), record->args[1], error))
		return false;
	syscalls->routine_hidden++;
	return true;
}
