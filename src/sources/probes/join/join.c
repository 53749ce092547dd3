#include "join.h"

#include <errno.h>

#include "matching.h"

/* Each sample takes all of this in the ring, however little of the stack is in use. */
#define STACK_BYTES (16 * KIB)

/*
 * An event that can happen in any thread and gives the callchain is watched twice, since a copy of
 * every thread's stack would cost too much.
 */
enum watch_role {
	WATCH_ALONE,
	WATCH_OF_TARGET,
	WATCH_OF_OTHERS,
	WATCH_ROLES,
};

struct watch_tag {
	enum query_side side;
	enum watch_role role;
};

struct join {
	struct probe *probe;
	struct matcher *matcher;
	struct perf_channel *channel; /* NULL while it is closed */
	struct watch_tag tags[QUERY_SIDES][WATCH_ROLES];
	bool watches_others, told_of_kernel;
};

static void publish(void *context)
{
	struct join *join = context;

	join->probe->join = join;
}

void join_alloc(struct probe *probe)
{
	struct matcher *matcher = probe->plan->join ? matcher_alloc(probe) : NULL;

	if (!matcher)
		return;

	struct join *join = xnew(struct join);

	*join = (struct join){ probe, matcher };
	capture_call(probe->owner->source.engine, publish, join);
}

void join_free(struct join *join)
{
	if (join)
		matcher_free(join->matcher);
	free(join);
}

static void on_sample(void *context, void *watch_tag, const struct perf_sample *sample)
{
	const struct watch_tag *tag = watch_tag;
	struct join *join = context;
	struct threads *threads = engine_threads(join->probe->owner->source.engine);

	join->probe->readers[0].records++;
	join->probe->records_without_stack += !sample->stack_requested;
	if (tag->role == WATCH_ALONE ||
	    (tag->role == WATCH_OF_TARGET) == !!threads_find_targeted(threads, sample->tid))
		matcher_take(join->matcher, tag->side, sample);
}

static int watch(struct join *join, enum query_side side, enum watch_role role,
		 enum perf_scope scope, struct error *err)
{
	const struct join_plan *plan = join->probe->plan->join;
	struct perf_watch_options options = {
		.attr = { .type = PERF_TYPE_TRACEPOINT,
			  .config = (uint64_t)join->matcher->sides[side].layout.id,
			  .sample_type = PERF_SAMPLE_RAW },
		.scope = scope,
		.filter = plan->filters[side],
		.what = join->probe->label,
		.tag = &join->tags[side][role],
		.is_uprobe = probe_kind_is_user(plan->kinds[side]),
	};

	join->tags[side][role] = (struct watch_tag){ side, role };
	join->watches_others |= scope == PERF_SCOPE_CPUS;
	if (side == plan->stack_side)
		perf_attr_want_callchains(join->probe->owner->source.engine, &options.attr,
					  STACK_BYTES);
	if (scope == PERF_SCOPE_CPUS)
		options.attr.sample_type &=
			~(uint64_t)(PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER);
	return perf_watch_open(join->channel, &options, err) ? 0 : -1;
}

/* A uprobe is watched only in the target, or it would trap every process that runs its code. */
static int watch_side(struct join *join, enum query_side side, struct error *err)
{
	const struct join_plan *plan = join->probe->plan->join;
	struct engine *engine = join->probe->owner->source.engine;

	if (!plan->in_any_thread[side] || probe_kind_is_user(plan->kinds[side]) ||
	    target_is_system(engine_target(engine)))
		return watch(join, side, WATCH_ALONE, PERF_SCOPE_TARGET, err);
	if (side != plan->stack_side || !engine_options(engine)->max_stack)
		return watch(join, side, WATCH_ALONE, PERF_SCOPE_CPUS, err);
	return watch(join, side, WATCH_OF_TARGET, PERF_SCOPE_TARGET, err) ?:
		       watch(join, side, WATCH_OF_OTHERS, PERF_SCOPE_CPUS, err);
}

/* Why ttop cannot pair them, or NULL. */
static const char *find_obstacle(struct join *join)
{
	const struct join_plan *plan = join->probe->plan->join;

	for (enum query_side side = 0; side < QUERY_SIDES; side++)
		if (plan->kinds[side] == PROBE_EPROBE || plan->kinds[side] == PROBE_SYNTHETIC)
			return "it is built on an eprobe or a synthetic event";
	vector_for_each(other, &join->probe->owner->probes)
		if (probe_is_built_on(*other, join->probe))
			return "another event is built on it";
	return matcher_prepare(join->matcher) ? NULL : "only the kernel can apply its filter";
}

static bool crosses_threads(const struct join_plan *plan)
{
	return plan->in_any_thread[QUERY_START] || plan->in_any_thread[QUERY_END];
}

static int leave_to_kernel(struct join *join, const char *reason)
{
	const struct join_plan *plan = join->probe->plan->join;

	if (!join->told_of_kernel && (crosses_threads(plan) || plan->names_stack))
		engine_notice(join->probe->owner->source.engine,
			      "the kernel joins %s, since %s. Both events must then happen in the "
			      "target, and a hit has the end's thread and kernel stack.",
			      join->probe->label, reason);
	join->told_of_kernel = true;
	return 0;
}

int join_open(struct join *join, struct error *err)
{
	if (!join)
		return 0;

	struct source *source = &join->probe->owner->source;
	const struct join_plan *plan = join->probe->plan->join;
	struct perf_channel_options options = {
		.context = join, .on_sample = on_sample, .source = source, .ignore_cpu_list = true
	};

	/* The screen shows each hit's caller. */
	if (!crosses_threads(plan) && !plan->names_stack &&
	    !engine_options(source->engine)->interactive)
		return 0;

	const char *obstacle = find_obstacle(join);

	if (obstacle)
		return leave_to_kernel(join, obstacle);
	capture_set(source->engine, join->matcher->before_exec,
		    engine_waiting_command(source->engine));
	join->channel = perf_channel_open(source->engine, &options, err);
	if (!join->channel)
		return -1;
	/* Ends come first, so that every start that is seen can get its end. */
	if (!watch_side(join, QUERY_END, err) && !watch_side(join, QUERY_START, err))
		return 0;

	bool is_in_ftrace = errno == EINTR;

	join_close(join);
	return is_in_ftrace ? leave_to_kernel(join, "ftrace has its uprobe") : -1;
}

bool join_is_open(const struct join *join)
{
	return join && join->channel;
}

bool join_watches_others(const struct join *join)
{
	return join && join->watches_others;
}

void join_anchor_uprobes(struct join *join)
{
	if (join)
		perf_channel_anchor_uprobes(join->channel);
}

void join_disable(struct join *join)
{
	if (join)
		perf_channel_disable(join->channel);
}

static void forget_starts(void *context)
{
	struct matcher *matcher = context;

	matcher_report_dropped(matcher);
	starts_free(&matcher->starts);
}

void join_close(struct join *join)
{
	if (!join_is_open(join))
		return;
	perf_channel_close(join->channel);
	join->channel = NULL;
	join->watches_others = false;
	capture_call(join->probe->owner->source.engine, forget_starts, join->matcher);
}

void join_after_round(struct join *join)
{
	if (join)
		matcher_report_dropped(join->matcher);
}

void join_thread_changed(struct join *join, enum thread_change change, struct thread *thread)
{
	if (join && change == THREAD_EXECUTED && thread_tid(thread) == join->matcher->before_exec)
		join->matcher->before_exec = 0;
}
