#include <inttypes.h>
#include <ttop/base/file.h>

#include "plan.h"
#include "src/sources/probes/define/listing.h"

void join_plan_free(struct join_plan *join)
{
	if (!join)
		return;
	probe_query_free(&join->query);
	free(join->filters[QUERY_START]);
	free(join->filters[QUERY_END]);
	free(join);
}

void plan_free(struct probe_plan *plan)
{
	if (!plan)
		return;
	vector_for_each(event, &plan->events) {
		free(event->group);
		free(event->name);
		free(event->overload);
		name_list_free(&event->lines);
		field_meanings_free(&event->meanings);
	}
	vector_for_each(trigger, &plan->triggers) {
		free(trigger->event);
		free(trigger->text);
	}
	vector_free(&plan->events);
	vector_free(&plan->triggers);
	name_list_free(&plan->bases);
	join_plan_free(plan->join);
	name_list_free(&plan->notes);
	file_close(&plan->binary_fd);
	free(plan->watch.path);
	free(plan->binary);
	free(plan->group);
	free(plan->name);
	free(plan->text);
	free(plan->filter);
	free(plan);
}

void plan_list_lines(const struct probe_plan *plan, struct name_list *out)
{
	vector_for_each(event, &plan->events) {
		vector_for_each(line, &event->lines)
			name_list_add(out, *line);
		if (event->kind == PROBE_WATCHPOINT)
			vector_push(out,
				    xasprintf("a debug register for %" PRIu64
					      " bytes at %s%s0x%" PRIx64,
					      event->length, plan->watch.path ?: "",
					      plan->watch.path ? " .text+" : "", event->address));
	}
	vector_for_each(trigger, &plan->triggers)
		vector_push(out, xasprintf("%s: %s", trigger->event, trigger->text));
}

struct planned_event *plan_add_event(struct probe_plan *plan, const struct planner *planner,
				     enum probe_kind kind, const char *suffix)
{
	struct planned_event event = { .kind = kind };
	const char *own = planner->private_group;
	int room = PROBE_NAME_MAX - (int)strlen(suffix);

	if (kind == PROBE_SYNTHETIC && own) {
		event.group = xstrdup(SYNTHETIC_GROUP);
		event.name = xasprintf("%s_%.*s", own, room - (int)strlen(own) - 1, plan->name);
	} else {
		event.group = xstrdup(own ?: plan->group);
		event.name = xasprintf("%.*s%s", room, plan->name, suffix);
	}
	vector_push(&plan->events, event);
	return &plan->events.items[plan->events.count - 1];
}

const struct probe_plan *planner_find_plan(const struct planner *planner, const char *group,
					   const char *name)
{
	vector_for_each(other, &planner->others)
		if (*other != planner->replaced && !strcmp((*other)->name, name) &&
		    (!group || !strcmp((*other)->group, group)))
			return *other;
	return NULL;
}

char *planner_find_event(const struct planner *planner, const char *reference, struct error *err)
{
	size_t length = strcspn(reference, "./:");
	char *group = reference[length] ? xstrndup(reference, length) : NULL, *found = NULL;
	const char *name = group ? reference + length + 1 : reference;
	const struct probe_plan *own = planner_find_plan(planner, group, name);

	if (own && own->kind == PROBE_WATCHPOINT)
		error_set(err, "%s is a watchpoint, on which nothing can be built", own->name);
	else if (own && own->paired && !own->timed)
		error_set(err,
			  "%s returns through a tail call, so no single event stands for it. Give "
			  "--allow user-return, or build on the function that it calls.",
			  own->name);
	else if (own)
		found = xasprintf("%s/%s", own->events.items[0].group, own->events.items[0].name);
	else
		found = events_find(planner->tracing, group, name, err);
	free(group);
	return found;
}
