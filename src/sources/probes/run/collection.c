#include <ttop/base/units.h>

#include "arming.h"
#include "collection.h"
#include "readers.h"
#include "silence.h"
#include "src/sources/probes/join/join.h"
#include "src/sources/probes/plan/planner.h"
#include "src/sources/probes/tracefs/removal.h"

/* Each one's mappings are read when a library is looked for. */
#define MAX_SEARCHED_PROCESSES 64

struct descendants {
	struct threads *threads;
	struct id_list *pids;
};

/* In capture. */
static void add_descendants(void *context)
{
	const struct descendants *descendants = context;
	struct threads *threads = descendants->threads;
	struct id_list *pids = descendants->pids;
	struct id_list tids = { 0 };

	threads_list_targeted(threads, &tids);
	for (size_t i = 0; i < tids.count && pids->count < MAX_SEARCHED_PROCESSES; i++)
		id_list_add(pids, thread_pid(threads_find_tid(threads, tids.items[i])));
	vector_free(&tids);
}

/* Libraries are found by name among what the target's processes have mapped. */
static void follow_target(struct probe_source *probes)
{
	struct engine *engine = probes->source.engine;
	const struct target *target = engine_target(engine);
	pid_t command = engine_status(engine).command;
	struct probed_programs *programs = &probes->resolver.programs;
	struct id_list *pids = &programs->pids;

	pids->count = 0;
	programs->any = target_is_system(target);
	programs->command = target_traces_command(target) ? target->command.items[0] : NULL;
	/* Until its exec, a command maps what ttop does. */
	if (engine_waiting_command(engine))
		return;
	if (command)
		id_list_add(pids, command);
	vector_for_each(pid, &target->pids)
		id_list_add(pids, *pid);
	vector_for_each(tid, &target->tids)
		id_list_add(pids, *tid);
	capture_call(engine, add_descendants,
		     &(struct descendants){ engine_threads(engine), pids });
}

int probes_prepare(struct probe_source *probes, struct error *err)
{
	struct engine *engine = probes->source.engine;
	size_t removed;

	follow_target(probes);
	if (probes->tracing)
		return 0;
	probes->tracing = tracing_open(err);
	if (!probes->tracing)
		return -1;
	removed = cleanup_leftovers(probes->tracing);
	if (removed)
		engine_notice(engine, "removed what a killed ttop left in tracefs");
	for (enum probe_kind kind = 0; kind < PROBE_KIND_COUNT; kind++)
		if (!kind_require(probes->tracing, kind, &probes->lacking[kind]))
			probes->lacking[kind].text[0] = '\0';
	return 0;
}

struct probe *probes_find(const struct probe_source *probes, const char *key)
{
	vector_for_each(probe, &probes->probes)
		if (key && !strcmp((*probe)->key, key))
			return *probe;
	return NULL;
}

int probes_planner(struct probe_source *probes, bool to_keep, struct planner *out,
		   struct error *err)
{
	const char *identity;

	*out = (struct planner){ .resolver = &probes->resolver };
	if (probes_prepare(probes, err))
		return -1;
	out->tracing = probes->tracing;
	if (to_keep) {
		vector_for_each(probe, &probes->probes)
			if ((*probe)->kept)
				vector_push(&out->others, (*probe)->kept);
		return 0;
	}
	identity = cleanup_identity(probes->tracing, err);
	if (!identity)
		return -1;
	/* With a group for each, an edited probe can stay until its successor works. */
	out->private_group = xasprintf("%s_%u", identity, probes->made + 1);
	vector_for_each(probe, &probes->probes)
		vector_push(&out->others, (*probe)->plan);
	return 0;
}

void planner_release(struct planner *planner)
{
	free((char *)planner->private_group);
	vector_free(&planner->others);
}

static int install(struct probe *probe, struct probe_failure *failure)
{
	if (install_events(probe->owner->tracing, probe->plan, &probe->installed, failure))
		return -1;
	return probe_load_readers(probe, &failure->error);
}

static int check_unused(const struct probe *base, struct error *err)
{
	vector_for_each(probe, &base->owner->probes)
		if (!base->plan->exists && probe_is_built_on(*probe, base))
			return error_set(err, "%s is built on %s. Delete that first.",
					 (*probe)->label, base->label);
	return 0;
}

static void list_probe(void *context)
{
	struct probe *probe = context;

	vector_push(&probe->owner->probes, probe);
}

static void unlist_probe(void *context)
{
	struct probe *probe = context;
	struct probe_source *probes = probe->owner;

	for (size_t i = 0; i < probes->probes.count; i++)
		if (probes->probes.items[i] == probe)
			vector_remove(&probes->probes, i, 1);
}

static void drop(struct probe_source *probes, struct probe *probe)
{
	capture_call(probes->source.engine, unlist_probe, probe);
	join_free(probe->join);
	probe_free(probe);
}

int probes_remove(struct probe_source *probes, struct probe *probe, struct error *err)
{
	if (check_unused(probe, err))
		return -1;
	probe_disarm(probe);
	probe->state = PROBE_OFF;
	if (undo_run(probes->tracing, &probe->installed, 0, err))
		return -1;
	drop(probes, probe);
	return 0;
}

/* Whatever cannot be removed now stays registered, and goes when ttop quits. */
static void discard(struct probe_source *probes, struct probe *probe)
{
	struct error ignored;

	probe_disarm(probe);
	undo_run(probes->tracing, &probe->installed, 0, &ignored);
	drop(probes, probe);
}

static struct probe *alloc_probe(struct probe_source *probes, struct probe_plan *plan)
{
	struct probe *probe = xnew(struct probe);

	probe->owner = probes;
	probe->plan = plan;
	probe->state = PROBE_ON;
	probe->window_start_ns = monotonic_ns();
	probe->label = xasprintf("%s/%s", plan->group, plan->name);
	probe->key = plan->exists ? xstrdup(probe->label) : xasprintf("#%u", probes->made + 1);
	probe->readers = xcalloc(plan->events.count, sizeof(*probe->readers));
	capture_call(probes->source.engine, list_probe, probe);
	return probe;
}

/* A probe and its replacement are never armed together, or a hit would be seen twice. */
static int take_over(struct probe *probe, struct probe *replaced, struct probe_failure *failure)
{
	bool was_armed = replaced && replaced->armed;
	struct probe_failure later;

	if (was_armed)
		probe_disarm(replaced);
	if (probe->owner->running && probe_arm(probe, failure)) {
		if (was_armed)
			probe_arm(replaced, &later);
		return -1;
	}
	if (!replaced)
		return 0;
	if (replaced->kept &&
	    (probe_keep(replaced, false, &later) || probe_keep(probe, true, &later)))
		vector_push(&probe->plan->notes,
			    xasprintf("the edit is not kept: %s", later.error.text));
	discard(probe->owner, replaced);
	return 0;
}

struct probe *probes_add(struct probe_source *probes, const char *text, struct probe *replaced,
			 struct probe_failure *failure)
{
	struct probe_plan *plan = NULL;
	struct planner planner;
	struct probe *probe;

	if (replaced && check_unused(replaced, &failure->error))
		return NULL;
	if (!probes_planner(probes, false, &planner, &failure->error)) {
		planner.replaced = replaced ? replaced->plan : NULL;
		plan = plan_make(&planner, text, &failure->error);
	}
	planner_release(&planner);
	if (!plan)
		return NULL;
	probe = alloc_probe(probes, plan);
	if (install(probe, failure) || take_over(probe, replaced, failure)) {
		/* If its group could not be emptied, the next probe needs another name. */
		struct error ignored;

		probes->made += undo_run(probes->tracing, &probe->installed, 0, &ignored) != 0;
		discard(probes, probe);
		return NULL;
	}
	probe_check_mapped(probe);
	probes->made++;
	return probe;
}

static int delete_kept(struct probe *probe, struct error *err)
{
	struct tracing *tracing = probe->owner->tracing;
	struct listing listing = { 0 };
	int result = listing_read(tracing, &listing, err);

	vector_for_each(event, &probe->kept->events) {
		const struct listed_event *listed =
			listing_find(&listing, event->group, event->name);

		if (!result && listed && event_delete(tracing, listed, false, err))
			result = -1;
	}
	listing_free(&listing);
	if (!result) {
		plan_free(probe->kept);
		probe->kept = NULL;
	}
	return result;
}

/* The definition, with the name that the probe has now even if that was chosen for it. */
static char *named_text(const struct probe_plan *plan)
{
	struct probe_definition definition;
	struct buffer text = { 0 };
	struct error ignored;

	if (probe_definition_parse(&definition, plan->text, NULL, &ignored))
		return xstrdup(plan->text);
	if (!definition.name)
		definition.name = xstrdup(plan->name);
	probe_definition_format(&text, &definition);
	probe_definition_free(&definition);
	return buffer_take(&text);
}

int probe_keep(struct probe *probe, bool keep, struct probe_failure *failure)
{
	struct probe_source *probes = probe->owner;
	struct probe_plan *copy = NULL;
	struct undo undo = { 0 };
	struct planner planner;
	char *text;

	if (!keep)
		return probe->kept ? delete_kept(probe, &failure->error) : 0;
	vector_for_each(base, &probes->probes)
		if (!(*base)->plan->exists && !(*base)->kept && probe_is_built_on(probe, *base))
			return error_set(&failure->error, "it is built on %s. Keep that first.",
					 (*base)->label);
	text = named_text(probe->plan);
	if (!probes_planner(probes, true, &planner, &failure->error))
		copy = plan_make(&planner, text, &failure->error);
	planner_release(&planner);
	free(text);
	if (!copy || install_to_keep(probes->tracing, copy, &undo, failure)) {
		plan_free(copy);
		vector_free(&undo);
		return -1;
	}
	undo_forget(probes->tracing, &undo);
	probe->kept = copy;
	return 0;
}
