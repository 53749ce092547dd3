/* What the screen asks of the probe source. All of it runs on the control thread. */
#include <ttop/base/file.h>

#include "arming.h"
#include "collection.h"
#include "globs.h"
#include "src/sources/probes/plan/completions.h"
#include "src/sources/probes/plan/planner.h"
#include "src/sources/probes/tracefs/removal.h"
#include "statistics.h"

#define PREVIEW_TRIES 8

static int preview_one(struct probe_source *probes, struct probe_request *request, const char *text,
		       struct error *err)
{
	struct probe *replaced = probes_find(probes, request->key);
	struct probe_plan *plan = NULL;
	struct planner planner;

	if (!probes_planner(probes, false, &planner, err)) {
		planner.replaced = replaced ? replaced->plan : NULL;
		plan = plan_make(&planner, text, err);
	}
	planner_release(&planner);
	if (!plan)
		return -1;
	plan_list_lines(plan, &request->lines);
	if (plan->exists)
		vector_push(&request->lines,
			    fields_of_event(probes->tracing, plan->group, plan->name));
	vector_for_each(note, &plan->notes)
		name_list_add(&request->notes, *note);
	request->affected = probes_describe_affected(probes, plan);
	plan_free(plan);
	return 0;
}

/* Of several probes, the first that can be made stands for all. */
static int preview(struct probe_source *probes, struct probe_request *request, struct error *err)
{
	struct name_list texts = { 0 };
	int result = probes_expand(probes, request->text, &texts, err);

	if (!result && texts.count > 1)
		vector_push(&request->lines,
			    xasprintf("%zu probes, from %s to %s", texts.count, texts.items[0],
				      texts.items[texts.count - 1]));
	for (size_t i = 0; !result && !request->affected; i++)
		if (preview_one(probes, request, texts.items[i], err) &&
		    i + 1 == MIN(texts.count, PREVIEW_TRIES))
			result = -1;
	name_list_free(&texts);
	return result;
}

static int add(struct probe_source *probes, struct probe_request *request, const char *text)
{
	if (engine_start_source(probes->source.engine, SOURCE_PROBES, &request->failure.error))
		return -1;
	return probes_add_all(probes, text, probes_find(probes, request->key), &request->lines,
			      &request->notes, &request->failure);
}

static int load(struct probe_source *probes, struct probe_request *request, struct error *err)
{
	struct name_list definitions = { 0 };
	size_t before = probes->probes.count;
	int result = probe_set_read(request->text, NULL, &definitions, err);
	struct error ignored;

	for (size_t i = 0; i < definitions.count && !result; i++)
		result = add(probes, request, definitions.items[i]);
	for (size_t i = probes->probes.count; result && i-- > before;)
		probes_remove(probes, probes->probes.items[i], &ignored);
	name_list_free(&definitions);
	return result;
}

static int switch_probe(struct probe_source *probes, struct probe_request *request)
{
	struct probe *probe = probes_find(probes, request->key);

	if (!probe)
		return add(probes, request, request->key);
	if (probe->armed) {
		probe_disarm(probe);
		probe->state = PROBE_OFF;
		return 0;
	}
	if (engine_start_source(probes->source.engine, SOURCE_PROBES, &request->failure.error) ||
	    probe_arm(probe, &request->failure))
		return -1;
	probe->state = PROBE_ON;
	return 0;
}

static int delete_foreign(struct probe_source *probes, struct probe_request *request,
			  struct error *err)
{
	struct listing listing = { 0 };
	int result = listing_read(probes->tracing, &listing, err);

	vector_for_each(event, &listing)
		if (listed_event_matches(event, request->key))
			result = event_delete(probes->tracing, event,
					      request->action == PROBE_FORCE_DELETE, err);
	listing_free(&listing);
	request->busy = result > 0;
	return result;
}

static int delete_probe(struct probe_source *probes, struct probe_request *request,
			struct error *err)
{
	struct probe *probe = probes_find(probes, request->key);
	bool foreign = !probe || probe->plan->exists;

	if (probe &&
	    (probe_keep(probe, false, &request->failure) || probes_remove(probes, probe, err)))
		return -1;
	return foreign ? delete_foreign(probes, request, err) : 0;
}

static int keep(struct probe_source *probes, struct probe_request *request, struct error *err)
{
	struct probe *probe = probes_find(probes, request->key);

	if (!probe || probe->plan->exists)
		return error_set(err, "%s is not this run's, and stays anyway", request->key);
	if (probe_keep(probe, !probe->kept, &request->failure))
		return -1;
	vector_push(&request->notes, xasprintf("%s %s when ttop quits", probe->label,
					       probe->kept ? "stays" : "goes"));
	return 0;
}

static void inspect(struct probe_source *probes, struct probe_request *request)
{
	struct probe *probe = probes_find(probes, request->key);
	char *group = xstrndup(request->key, strcspn(request->key, "/"));

	if (!probe) {
		event_inspect(probes->tracing, group, path_basename(request->key), &request->lines);
	} else {
		vector_push(&request->lines, xasprintf("definition %s", probe->plan->text));
		vector_for_each(trigger, &probe->plan->triggers)
			vector_push(&request->lines,
				    xasprintf("trigger    %s: %s", trigger->event, trigger->text));
		vector_for_each(event, &probe->plan->events)
			if (event->kind != PROBE_WATCHPOINT)
				event_inspect(probes->tracing, event->group, event->name,
					      &request->lines);
		if (probe->plan->kind == PROBE_WATCHPOINT)
			plan_list_lines(probe->plan, &request->lines);
	}
	free(group);
}

static int list_variables(struct probe_source *probes, struct probe_request *request,
			  struct error *err)
{
	struct probe_definition definition = { 0 };
	struct name_list texts = { 0 };
	int result = probes_expand(probes, request->text, &texts, err) ?:
			     probe_definition_parse(&definition, texts.items[0], NULL, err);

	if (!result && definition.syntax == PROBE_SYNTAX_POINT)
		result = choices_of_variables(&probes->resolver, &definition, request->key,
					      &request->choices, err);
	probe_definition_free(&definition);
	name_list_free(&texts);
	return result;
}

/* This run's probes come first, by the names that the user knows. */
static void list_events(struct probe_source *probes, struct probe_choices *out)
{
	struct probe_choices all = { 0 };

	vector_for_each(probe, &probes->probes) {
		char *name = xasprintf("%s:%s", (*probe)->plan->group, (*probe)->plan->name);

		if (!(*probe)->plan->exists)
			probe_choices_add(out, name, "this run's");
		free(name);
	}
	events_list(probes->tracing, &all);
	vector_for_each(event, &all)
		if (!strstr(event->text, "ttop_"))
			probe_choices_add(out, event->text, NULL);
	probe_choices_free(&all);
}

static int list_fields(struct probe_source *probes, struct probe_request *request,
		       struct error *err)
{
	struct planner planner;
	char *event = NULL, *name;
	int result;

	if (!probes_planner(probes, false, &planner, err))
		event = planner_find_event(&planner, request->text, err);
	planner_release(&planner);
	if (!event)
		return -1;
	name = strchr(event, '/');
	*name++ = '\0';
	result = choices_of_fields(probes->tracing, event, name, &request->choices, err);
	free(event);
	return result;
}

static int serve(struct probe_source *probes, struct probe_request *request, struct error *err)
{
	if (probes_prepare(probes, err))
		return -1;
	resolver_refresh(&probes->resolver);
	switch (request->action) {
	case PROBE_PREVIEW:
		return preview(probes, request, err);
	case PROBE_INSPECT:
		inspect(probes, request);
		return 0;
	case PROBE_LIST_BINARIES:
		binaries_list(&probes->resolver.programs.pids, &request->choices);
		return 0;
	case PROBE_LIST_FUNCTIONS:
		return choices_of_functions(&probes->resolver, request->text, &request->choices,
					    err);
	case PROBE_LIST_VARIABLES:
		return list_variables(probes, request, err);
	case PROBE_LIST_EVENTS:
		list_events(probes, &request->choices);
		return 0;
	case PROBE_LIST_FIELDS:
		return list_fields(probes, request, err);
	case PROBE_ADD:
		return add(probes, request, request->text);
	case PROBE_LOAD:
		return load(probes, request, err);
	case PROBE_SWITCH:
		return switch_probe(probes, request);
	case PROBE_KEEP:
		return keep(probes, request, err);
	default:
		return delete_probe(probes, request, err);
	}
}

static void run_request(void *context)
{
	struct probe_request *request = context;
	struct probe_source *probes = probe_source_of(request->source);
	bool changes = request->action >= PROBE_ADD;

	if (changes || atomic_load(&request->shared.references) > 1)
		request->failed = serve(probes, request, &request->failure.error);
	resolver_release(&probes->resolver);
	if (changes)
		probes_measure(probes);
	atomic_store_explicit(&request->done, true, memory_order_release);
	shared_put(request);
}

static void destroy_request(struct shared *object)
{
	struct probe_request *request = container_of(object, struct probe_request, shared);

	name_list_free(&request->lines);
	name_list_free(&request->notes);
	probe_choices_free(&request->choices);
	free(request->affected);
	free(request->key);
	free(request->text);
	free(request);
}

struct probe_request *probes_request(struct source *source, enum probe_action action,
				     const char *key, const char *text)
{
	struct probe_request *request = shared_alloc(sizeof(*request), 0, destroy_request);

	request->source = source;
	request->action = action;
	request->key = key ? xstrdup(key) : NULL;
	request->text = text ? xstrdup(text) : NULL;
	engine_post(source->engine, run_request, shared_get(request));
	return request;
}
