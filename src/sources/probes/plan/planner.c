#include <ttop/base/file.h>

#include "filter_fields.h"
#include "planner.h"
#include "query.h"
#include "returns.h"
#include "site_events.h"
#include "src/sources/probes/define/listing.h"
#include "src/sources/probes/watch/watch_plan.h"

/* Room for "__return_127". */
#define DEFAULT_NAME_MAX 44

static char *default_name(const struct probe_definition *definition)
{
	const char *word = definition->function ?: definition->marker;
	char *base, *name;

	if (definition->syntax == PROBE_SYNTAX_SQL)
		return xstrdup("latency");
	if (definition->syntax == PROBE_SYNTAX_WATCH)
		return probe_name_from(definition->body, DEFAULT_NAME_MAX);
	if (definition->syntax == PROBE_SYNTAX_RAW) {
		base = xstrndup(definition->body, strcspn(definition->body, " "));
		name = probe_name_from(path_basename(base), DEFAULT_NAME_MAX);
		free(base);
		return name;
	}
	base = probe_name_from(word ?: path_basename(definition->file), DEFAULT_NAME_MAX);
	if (definition->has_line)
		name = xasprintf("%s_L%u", base, definition->line);
	else
		name = xasprintf("%s%s", base,
				 definition->moment == PROBE_AT_RETURN ? "__return" : "");
	free(base);
	return name;
}

static int choose_name(struct probe_plan *plan, const struct planner *planner,
		       const struct probe_definition *definition, struct error *err)
{
	bool synthetic = definition->syntax == PROBE_SYNTAX_SQL ||
			 (definition->prefix && definition->prefix[0] == 's');
	char *base = definition->name ? xstrdup(definition->name) : default_name(definition);

	plan->group = xstrdup(definition->group ?: synthetic ? SYNTHETIC_GROUP : DEFAULT_GROUP);
	plan->name = xstrdup(base);
	for (int n = 2; !definition->name && planner_find_plan(planner, plan->group, plan->name);
	     n++) {
		free(plan->name);
		plan->name = xasprintf("%s_%d", base, n);
	}
	free(base);
	if (synthetic && strcmp(plan->group, SYNTHETIC_GROUP) != 0)
		return error_usage(err,
				   "a synthetic event's group is always '" SYNTHETIC_GROUP "'");
	if (planner_find_plan(planner, plan->group, plan->name))
		return error_usage(err,
				   "there is a probe named %s/%s already. Choose another name.",
				   plan->group, plan->name);
	return 0;
}

/* @place is PATH:OFFSET. */
static int check_raw_uprobe(struct probe_plan *plan, const struct planner *planner,
			    const char *place, struct error *err)
{
	const char *colon = strrchr(place, ':');

	if (colon) {
		plan->binary = xstrndup(place, (size_t)(colon - place));
		stat(plan->binary, &plan->binary_status);
	}
	if (plan->kind != PROBE_URETPROBE)
		return 0;
	return returns_check_line(planner->resolver, place, &plan->notes, err);
}

static int plan_raw(struct probe_plan *plan, const struct planner *planner,
		    const struct probe_definition *definition, struct error *err)
{
	const char *rest = definition->body + strcspn(definition->body, " ");
	char *place = xstrndup(definition->body, (size_t)(rest - definition->body));
	struct buffer for_filter = { 0 };
	struct planned_event *event;
	int result = 0;

	plan->kind = probe_kind_of_line(definition->prefix, definition->body);
	if (probe_kind_is_user(plan->kind))
		result = check_raw_uprobe(plan, planner, place, err);
	if (plan->kind == PROBE_EPROBE) {
		char *base = planner_find_event(planner, place, err);

		free(place);
		if (!base)
			return -1;
		vector_push(&plan->bases, base);
		filter_add_base_fields(planner->tracing, base, rest, &plan->filter, &for_filter);
		place = xasprintf("%.*s.%s", (int)strcspn(base, "/"), base, path_basename(base));
	}
	event = plan_add_event(plan, planner, plan->kind, "");
	vector_push(&event->lines, xasprintf("%s:%s/%s %s%s%s", definition->prefix, event->group,
					     event->name, place, rest, buffer_text(&for_filter)));
	buffer_free(&for_filter);
	free(place);
	return result;
}

static int plan_existing(struct probe_plan *plan, const struct planner *planner, struct error *err)
{
	char *found = events_find(planner->tracing, plan->group, plan->name, err);
	struct listing listing = { 0 };
	const struct listed_event *listed;
	struct error ignored;
	int result = 0;

	if (!found)
		return -1;
	listing_read(planner->tracing, &listing, &ignored);
	listed = listing_find(&listing, plan->group, plan->name);
	plan->exists = true;
	plan->kind = listed ? listed->kind : PROBE_TRACEPOINT;
	vector_push(&plan->events,
		    (struct planned_event){ plan->kind, PART_HIT, xstrdup(plan->group),
					    xstrdup(plan->name) });
	for (size_t i = 0;
	     listed && listed->kind == PROBE_URETPROBE && !result && i < listed->lines.count; i++) {
		const char *body = strchrnul(listed->lines.items[i], ' ');
		char *place = *body ? xstrndup(body + 1, strcspn(body + 1, " ")) : xstrdup("");

		result = returns_check_line(planner->resolver, place, &plan->notes, err);
		free(place);
	}
	listing_free(&listing);
	free(found);
	return result;
}

static int fill_plan(struct probe_plan *plan, const struct planner *planner,
		     struct probe_definition *definition, struct error *err)
{
	struct buffer text = { 0 };

	probe_definition_format(&text, definition);
	plan->text = buffer_take(&text);
	plan->filter = definition->filter ? xstrdup(definition->filter) : NULL;
	if (choose_name(plan, planner, definition, err))
		return -1;
	switch (definition->syntax) {
	case PROBE_SYNTAX_POINT:
		return plan_point(plan, planner, definition, err);
	case PROBE_SYNTAX_WATCH:
		return plan_watchpoint(plan, planner, definition, err);
	case PROBE_SYNTAX_RAW:
		return plan_raw(plan, planner, definition, err);
	case PROBE_SYNTAX_SQL:
		return plan_query(plan, planner, definition->body, err);
	default:
		return plan_existing(plan, planner, err);
	}
}

struct probe_plan *plan_make(const struct planner *planner, const char *text, struct error *err)
{
	struct probe_definition definition;
	struct probe_plan *plan;

	if (probe_definition_parse(&definition, text, NULL, err))
		return NULL;
	plan = xnew(struct probe_plan);
	plan->binary_fd = -1;
	if (fill_plan(plan, planner, &definition, err)) {
		plan_free(plan);
		plan = NULL;
	}
	probe_definition_free(&definition);
	return plan;
}
