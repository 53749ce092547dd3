#include <inttypes.h>
#include <ttop/base/file.h>
#include <ttop/base/units.h>
#include <ttop/kernel/cleanup.h>
#include <ttop/kernel/machine.h>

#include "arming.h"
#include "collection.h"
#include "join_table.h"
#include "python_frames.h"
#include "silence.h"
#include "src/sources/probes/join/join.h"
#include "statistics.h"

#define MEASURE_INTERVAL_NS (250 * NS_PER_MS)

/* Round estimates of what the probed program pays, in nanoseconds. The manual lists them. */
#define RECORD_COST 1000
#define CALLCHAIN_COST 3000

static uint64_t firing_cost(enum probe_kind kind)
{
	if (probe_kind_is_user(kind))
		return kind == PROBE_URETPROBE ? 5000 : 3000;
	if (kind == PROBE_WATCHPOINT)
		return 3000;
	return kind == PROBE_KRETPROBE ? 300 : 100;
}

static bool affects_others(struct probe *probe)
{
	const struct target *target = engine_target(probe->owner->source.engine);

	if (!target->command.count || target_is_system(target) || join_watches_others(probe->join))
		return true;
	/* Through ftrace, a uprobe traps every process. */
	return probe_kind_is_user(probe->plan->kind) && !probe->readers[0].watch;
}

static void switch_off(struct probe *probe, double rate)
{
	struct probe_source *probes = probe->owner;

	/* What is built on it would keep it firing. */
	for (size_t i = probes->probes.count; i-- > 0;) {
		struct probe *other = probes->probes.items[i];

		if (other->armed && (other == probe || probe_is_built_on(other, probe))) {
			probe_disarm(other);
			other->state = PROBE_OVER_BUDGET;
		}
	}
	engine_notice(probes->source.engine,
		      "%s is switched off: about %.0f hits a second cost more than %d%% of a CPU. "
		      "Narrow the target, or give --allow high-rate.",
		      probe->label, rate, PROBE_BUDGET_PERCENT);
}

static bool is_base_in_use(const struct probe *base)
{
	vector_for_each(probe, &base->owner->probes)
		if ((*probe)->armed && probe_is_built_on(*probe, base))
			return true;
	return false;
}

static void charge(struct probe *probe, uint64_t cost_ns, double firing_rate, uint64_t now_ns)
{
	const struct engine_options *options = engine_options(probe->owner->source.engine);
	uint64_t span_ns = now_ns - probe->window_start_ns;
	bool over;

	probe->window_cost_ns += cost_ns;
	probe->recent_cost_ns = (uint64_t)((double)probe->window_cost_ns * NS_PER_S /
					   (double)MAX(span_ns, NS_PER_S));
	over = probe->window_cost_ns > MAX(span_ns, NS_PER_S) / 100 * PROBE_BUDGET_PERCENT;
	if (over || span_ns >= NS_PER_S) {
		probe->window_start_ns = now_ns;
		probe->window_cost_ns = 0;
	}
	if (over && (probe->armed || is_base_in_use(probe)) &&
	    !(options->allowed & ALLOW_HIGH_RATE) && affects_others(probe))
		switch_off(probe, firing_rate);
}

/* The matches of a glob, from @first on, share one budget. Returns how many they are. */
static size_t charge_glob(struct probe_source *probes, size_t first)
{
	struct probe **matches = probes->probes.items + first;
	size_t count = 1;

	while (first + count < probes->probes.count && matches[count]->glob == matches[0]->glob)
		count++;
	while (matches[0]->glob) {
		struct probe *costliest = NULL;
		uint64_t cost_ns = 0;

		for (size_t i = 0; i < count; i++) {
			if (!matches[i]->armed || !affects_others(matches[i]))
				continue;
			cost_ns += matches[i]->recent_cost_ns;
			if (!costliest || matches[i]->recent_cost_ns > costliest->recent_cost_ns)
				costliest = matches[i];
		}
		if (!costliest || cost_ns <= NS_PER_S / 100 * PROBE_BUDGET_PERCENT)
			break;
		probe_disarm(costliest);
		costliest->state = PROBE_OVER_BUDGET;
		engine_notice(
			probes->source.engine,
			"%s is switched off: it is the costliest match of a glob whose probes "
			"together cost more than %d%% of a CPU. Narrow the glob or the target, or "
			"give --allow high-rate.",
			costliest->label, PROBE_BUDGET_PERCENT);
	}
	return count;
}

struct probe_counts {
	struct probe *probe;
	uint64_t misses, records, stacks, hits;
};

static void read_counts(void *context)
{
	struct probe_counts *counts = context;
	struct probe *probe = counts->probe;

	for (size_t i = 0; i < probe->plan->events.count; i++)
		counts->records += probe->readers[i].records;
	counts->stacks = counts->records - probe->records_without_stack;
	counts->hits = probe->hits;
	probe->misses = MAX(counts->misses, probe->filters_returns ? 0 : probe->unreturned);
}

static void measure(struct probe *probe, const struct listing *listing, uint64_t now_ns)
{
	struct engine *engine = probe->owner->source.engine;
	double seconds = (double)(now_ns - probe->owner->measured_ns) / NS_PER_S;
	struct probe_counts counts = { probe };
	uint64_t firings = 0, records, hits, cost_ns, fired;

	/* The kernel's count includes what a filter drops; of another's event, also their uses. */
	vector_for_each(event, &probe->plan->events) {
		const struct listed_event *listed =
			listing_find(listing, event->group, event->name);

		firings += listed && !probe->plan->exists ? listed->hits : 0;
		counts.misses += listed ? listed->misses : 0;
	}
	capture_call(engine, read_counts, &counts);
	records = counts.records;
	hits = counts.hits;

	firings = MAX(MAX(firings, records), probe->firings);
	fired = firings - probe->firings;
	cost_ns = fired * firing_cost(probe->plan->kind) +
		  (records - probe->records) * RECORD_COST +
		  (engine_options(engine)->max_stack ? counts.stacks - probe->stacks : 0) *
			  CALLCHAIN_COST;
	probe->stacks = counts.stacks;
	probe->rate = (double)(hits - probe->measured_hits) / seconds;
	probe->cost_percent = 100 * (double)cost_ns / NS_PER_S / seconds;
	probe->firings = firings;
	probe->records = records;
	probe->measured_hits = hits;
	if (probe->owner->running)
		charge(probe, cost_ns, (double)fired / seconds, now_ns);
}

static void check_file(struct probe *probe)
{
	struct error err;

	if (probe->state != PROBE_ON)
		return;
	probe_report_replacement(probe);
	if (probe_check_unchanged(probe, &err)) {
		probe_disarm(probe);
		probe->state = PROBE_OFF;
		engine_notice(probe->owner->source.engine, "%s", err.text);
	}
}

static void mark_own(struct map *own, const struct listing *listing, struct probe_plan *plan)
{
	for (size_t i = 0; plan && i < plan->events.count; i++) {
		const struct planned_event *event = &plan->events.items[i];

		map_put(own, (uintptr_t)listing_find(listing, event->group, event->name), plan);
	}
}

static enum probe_owner owner_of(struct tracing *tracing, const char *group, const char *name)
{
	return event_is_ttops(tracing, group, name) ? PROBE_OF_OTHER_TTOP : PROBE_FOREIGN;
}

static struct probe_row own_row(const struct probe *probe, const struct listing *listing)
{
	const struct probe_plan *plan = probe->plan;
	const struct listed_event *listed = plan->exists && !plan->filter ?
						    listing_find(listing, plan->group, plan->name) :
						    NULL;

	return (struct probe_row){
		.key = xstrdup(probe->key),
		.label = xstrdup(probe->label),
		.text = xstrdup(listed ? listed->lines.items[0] : plan->text),
		.event = plan->events.items[0].lines.count &&
					 plan->events.count == 1u + plan->timed ?
				 xasprintf("%s:%s", plan->events.items[0].group,
					   plan->events.items[0].name) :
				 NULL,
		.kind = plan->kind,
		.owner = plan->exists && plan->kind != PROBE_TRACEPOINT ?
				 owner_of(probe->owner->tracing, plan->group, plan->name) :
				 PROBE_OURS,
		.state = probe->state == PROBE_ON && !probe->armed ? PROBE_OFF : probe->state,
		.timed = plan->timed,
		.kept = probe->kept,
		.counted = true,
		.hits = probe->measured_hits,
		.misses = probe->misses,
		.rate = probe->rate,
		.cost_percent = probe->cost_percent,
	};
}

static struct probe_row foreign_row(struct probe_source *probes, const struct listed_event *event,
				    uint64_t now_ns)
{
	const struct listed_event *before =
		listing_find(&probes->listing, event->group, event->name);
	uint64_t gained = before && event->hits > before->hits ? event->hits - before->hits : 0;
	double rate = (double)gained * NS_PER_S / (double)(now_ns - probes->measured_ns);

	return (struct probe_row){
		.key = xasprintf("%s/%s", event->group, event->name),
		.label = xasprintf("%s/%s", event->group, event->name),
		.text = xstrdup(event->lines.items[0]),
		.kind = event->kind,
		.owner = owner_of(probes->tracing, event->group, event->name),
		.counted = event->counted,
		.hits = event->hits,
		.misses = event->misses,
		.rate = rate,
		.cost_percent =
			100 * rate * (double)(firing_cost(event->kind) + RECORD_COST) / NS_PER_S,
	};
}

static void destroy_overview(struct shared *object)
{
	struct probe_overview *overview = container_of(object, struct probe_overview, shared);

	vector_for_each(row, &overview->rows) {
		free(row->key);
		free(row->label);
		free(row->text);
		free(row->event);
	}
	vector_free(&overview->rows);
	free(overview);
}

void probes_measure(struct probe_source *probes)
{
	struct probe_overview *overview = shared_alloc(sizeof(*overview), 0, destroy_overview),
			      *old;
	struct listing listing = { 0 };
	struct map own = { 0 }; /* the listed events that have a row already */
	uint64_t now_ns;

	if (!probes_prepare(probes, &overview->obstacle))
		listing_read(probes->tracing, &listing, &overview->obstacle);
	now_ns = monotonic_ns();
	for (enum probe_kind kind = 0; kind < PROBE_KIND_COUNT; kind++)
		overview->lacking[kind] =
			probes->tracing ? probes->lacking[kind] : overview->obstacle;
	vector_for_each(probe, &probes->probes) {
		if (now_ns >= (*probe)->join_due_ns)
			probe_report_dropped_starts(*probe);
		measure(*probe, &listing, now_ns);
		check_file(*probe);
		mark_own(&own, &listing, (*probe)->plan);
		mark_own(&own, &listing, (*probe)->kept);
	}
	if (probes->running && !(engine_options(probes->source.engine)->allowed & ALLOW_HIGH_RATE))
		for (size_t i = 0; i < probes->probes.count;)
			i += charge_glob(probes, i);
	vector_for_each(probe, &probes->probes)
		vector_push(&overview->rows, own_row(*probe, &listing));
	/* The perf engine's probe for paths is neither the user's nor another ttop's. */
	vector_for_each(event, &listing)
		if (engine_options(probes->source.engine)->interactive &&
		    !map_get(&own, (uintptr_t)event) && !cleanup_names_this_process(event->group))
			vector_push(&overview->rows, foreign_row(probes, event, now_ns));
	map_free(&own, NULL);
	listing_free(&probes->listing);
	probes->listing = listing;
	probes->measured_ns = now_ns;

	pthread_mutex_lock(&probes->mutex);
	old = probes->overview;
	probes->overview = overview;
	pthread_mutex_unlock(&probes->mutex);
	shared_put(old);
	probes->measure_due_ns = now_ns + MEASURE_INTERVAL_NS;
}

static void measure_job(void *context)
{
	struct probe_source *probes = context;

	perf_channel_anchor_uprobes(probes->perf);
	vector_for_each(probe, &probes->probes)
		join_anchor_uprobes((*probe)->join);
	python_frames_attach_waiting(probes);
	probes_measure(probes);
	probes->measure_posted = false;
}

void probes_measure_soon(struct probe_source *probes)
{
	if (monotonic_ns() >= probes->measure_due_ns &&
	    !atomic_exchange(&probes->measure_posted, true))
		engine_post(probes->source.engine, measure_job, probes);
}

struct probe_overview *probes_overview(struct source *source)
{
	struct probe_source *probes = probe_source_of(source);
	struct probe_overview *overview;

	probes_measure_soon(probes);
	pthread_mutex_lock(&probes->mutex);
	overview = shared_get(probes->overview);
	pthread_mutex_unlock(&probes->mutex);
	return overview;
}

/* How many processes have the file mapped. */
static size_t count_mappers(struct probe_source *probes, const char *binary)
{
	struct buffer maps = { 0 };
	struct id_list pids = { 0 };
	struct stat status = { 0 };
	char *inode;

	if (probes->counted_binary && !strcmp(probes->counted_binary, binary))
		return probes->mapper_count;
	free(probes->counted_binary);
	probes->counted_binary = xstrdup(binary);
	probes->mapper_count = 0;
	if (!stat(binary, &status))
		machine_list_ids(&pids, "/proc");
	inode = xasprintf(" %ju ", (uintmax_t)status.st_ino);
	vector_for_each(pid, &pids)
		probes->mapper_count += !file_read(&maps, 4 * MIB, "/proc/%d/maps", *pid) &&
					strstr(maps.data, inode);
	free(inode);
	vector_free(&pids);
	buffer_free(&maps);
	return probes->mapper_count;
}

static const char *user_base_of(const struct probe_source *probes, const struct probe_plan *plan)
{
	const struct probe built = { .plan = (struct probe_plan *)plan };

	vector_for_each(base, &probes->probes)
		if ((*base)->plan->binary && probe_is_built_on(&built, *base))
			return (*base)->plan->binary;
	return NULL;
}

char *probes_describe_affected(struct probe_source *probes, const struct probe_plan *plan)
{
	const struct target *target = engine_target(probes->source.engine);
	const char *binary = plan->binary ?: user_base_of(probes, plan);
	struct buffer text = { 0 };

	if (binary && (target_is_system(target) || !plan->binary)) {
		buffer_printf(&text, "every process that runs %s (%zu now)", path_basename(binary),
			      count_mappers(probes, binary));
	} else if (binary || plan->kind == PROBE_WATCHPOINT) {
		buffer_add_text(&text, "only ");
		target_describe(target, &text);
	} else {
		buffer_add_text(&text, "every process that runs this kernel code");
		if (!target_is_system(target)) {
			buffer_add_text(&text, "; it records only ");
			target_describe(target, &text);
		}
	}
	return buffer_take(&text);
}
