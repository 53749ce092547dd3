#include <errno.h>
#include <inttypes.h>
#include <ttop/base/units.h>
#include <ttop/engine/command_hold.h>

#include "arming.h"
#include "hits.h"
#include "join_table.h"
#include "python_frames.h"
#include "silence.h"
#include "src/sources/probes/join/join.h"
#include "src/sources/probes/watch/watchpoint.h"

/* Each sample takes all of this in the ring, however little of the stack is in use. */
#define STACK_BYTES (16 * KIB)
#define FIRST_PROGRESS_NS NS_PER_S
#define PROGRESS_INTERVAL_NS (5 * NS_PER_S)

static int open_instance(struct probe_source *probes, struct error *err)
{
	bool stacks = engine_options(probes->source.engine)->max_stack;
	struct ftrace_channel_options options = {
		.source = &probes->source,
		.scope = FTRACE_SCOPE_EVENTS,
		.stacks = stacks,
		.context = probes,
		.on_record = probes_on_record,
	};
	struct ftrace_channel *pipes;

	if (probes->pipes)
		return 0;
	if (!probes->instance)
		probes->instance = ftrace_instance_create(probes->tracing, "probes", err);
	if (!probes->instance ||
	    (stacks && ftrace_instance_set(probes->instance, "options/stacktrace", "1", err)))
		return -1;
	pipes = ftrace_channel_open(probes->instance, &options, err);
	if (!pipes || ftrace_channel_enable(pipes, err)) {
		ftrace_channel_close(pipes);
		return -1;
	}
	capture_set(probes->source.engine, probes->pipes, pipes);
	return 0;
}

/* Writes one of the event's files in the instance, and registers the step that undoes it. */
static int set_event_file(struct event_reader *reader, const char *file, const char *value,
			  struct probe_failure *failure)
{
	struct probe_source *probes = reader->probe->owner;
	char *own = xasprintf("events/%s/%s/%s", reader->event->group, reader->event->name, file);
	char *path = ftrace_instance_path(probes->instance, own);
	int result = install_line(probes->tracing, path, value, failure);

	if (!result)
		vector_push(&reader->probe->enabled,
			    cleanup_add(probes->tracing, CLEANUP_SET, path, "0"));
	free(path);
	free(own);
	return result;
}

static void expect_records(void *context)
{
	struct event_reader *reader = context;

	map_put(&reader->probe->owner->instance_readers, (uint64_t)reader->layout.id, reader);
}

static int arm_in_instance(struct event_reader *reader, struct probe_failure *failure)
{
	struct probe_source *probes = reader->probe->owner;

	if (open_instance(probes, &failure->error) ||
	    (reader->filter && set_event_file(reader, "filter", reader->filter, failure)))
		return -1;
	capture_call(probes->source.engine, expect_records, reader);
	return set_event_file(reader, "enable", "1", failure);
}

/* perf says only "Invalid argument" of a filter, and tracefs says what is wrong. */
static void explain_filter(struct event_reader *reader, struct probe_failure *failure)
{
	struct probe_source *probes = reader->probe->owner;
	struct error ignored;

	if (!probes->instance)
		probes->instance = ftrace_instance_create(probes->tracing, "probes", &ignored);
	if (probes->instance)
		set_event_file(reader, "filter", reader->filter, failure);
}

static int arm_reader(struct event_reader *reader, struct probe_failure *failure)
{
	struct probe_source *probes = reader->probe->owner;
	struct perf_channel_options channel = { .context = probes,
						.on_sample = probes_on_sample,
						.source = &probes->source };
	struct perf_watch_options options = {
		.attr = { .type = PERF_TYPE_TRACEPOINT,
			  .config = (uint64_t)reader->layout.id,
			  .sample_type = PERF_SAMPLE_RAW },
		.filter = reader->filter,
		.what = reader->probe->label,
		.tag = reader,
		.is_uprobe = probe_kind_is_user(reader->event->kind),
	};

	if (reader->event->kind == PROBE_EPROBE || reader->event->kind == PROBE_SYNTHETIC)
		return arm_in_instance(reader, failure);
	if (!probes->perf)
		probes->perf = perf_channel_open(probes->source.engine, &channel, &failure->error);
	if (!probes->perf)
		return -1;
	if (reader->event->part != PART_RETURN)
		perf_attr_want_callchains(probes->source.engine, &options.attr, STACK_BYTES);
	if (reader->event->kind == PROBE_WATCHPOINT)
		return watchpoint_open(reader, &options, &failure->error);
	reader->watch = perf_watch_open(probes->perf, &options, &failure->error);
	if (reader->watch) {
		python_frames_attach(reader);
		return 0;
	}
	/* A uprobe serves perf or ftrace, never both. */
	if (errno == EINTR && probe_kind_is_user(reader->event->kind))
		return arm_in_instance(reader, failure);
	if (errno == EINVAL && options.filter)
		explain_filter(reader, failure);
	return -1;
}

static int arm_triggers(struct probe *probe, struct probe_failure *failure)
{
	struct probe_source *probes = probe->owner;
	char *instance;
	int result;

	if (!probe->plan->triggers.count)
		return 0;
	instance = ftrace_instance_path(probes->instance, ".");
	result = install_triggers(probes->tracing, probe->plan, instance, &probe->enabled, failure);
	free(instance);
	return result;
}

static int arm_alone(struct probe *probe, struct probe_failure *failure)
{
	int result = 0;

	if (probe_check_unchanged(probe, &failure->error))
		return -1;
	if (probe->plan->timed && !probe->plan->at_instructions)
		probe->owner->diverts_returns = true;
	probe->armed = true;
	probe->dropped_starts = 0;
	result = join_open(probe->join, &failure->error);
	if (join_is_open(probe->join))
		return 0;
	/* Returns are armed first, so that every entry that is seen gets its return. */
	for (size_t i = probe->plan->events.count; !result && i-- > 0;)
		result = arm_reader(&probe->readers[i], failure);
	if (!result && !arm_triggers(probe, failure))
		return 0;
	probe_disarm(probe);
	return -1;
}

static bool is_deferred(const struct probe *probe)
{
	return probe->plan->watch.path && probe->state == PROBE_ON && !probe->armed;
}

static bool has_loaded_variables(void *context, pid_t pid)
{
	const struct probe_source *probes = context;

	vector_for_each(probe, &probes->probes)
		if (is_deferred(*probe) && !watchpoint_is_loaded(*probe, pid))
			return false;
	return true;
}

static int arm_deferred(void *context, struct error *err)
{
	const struct probe_source *probes = context;
	struct probe_failure failure;

	vector_for_each(probe, &probes->probes)
		if (probes->running && is_deferred(*probe) && arm_alone(*probe, &failure)) {
			*err = failure.error;
			return -1;
		}
	return 0;
}

int probe_arm(struct probe *probe, struct probe_failure *failure)
{
	VECTOR(struct probe *) moved = { 0 };
	struct probe_failure later;
	int result;

	if (probe->armed)
		return 0;
	if (watchpoint_awaits_command(probe)) {
		engine_hold_command(
			probe->owner->source.engine,
			&(struct command_hold){ has_loaded_variables, arm_deferred, probe->owner });
		return 0;
	}
	/* What is built on a uprobe or a query needs it in ftrace, so perf must let go first. */
	vector_for_each(base, &probe->owner->probes)
		if ((join_is_open((*base)->join) ||
		     ((*base)->readers[0].watch && probe_kind_is_user((*base)->plan->kind))) &&
		    probe_is_built_on(probe, *base)) {
			probe_disarm(*base);
			vector_push(&moved, *base);
		}
	result = arm_alone(probe, failure);
	vector_for_each(base, &moved)
		if (probe_arm(*base, &later)) {
			(*base)->state = PROBE_OFF;
			engine_notice(probe->owner->source.engine, "%s", later.error.text);
		}
	vector_free(&moved);
	return result;
}

static void forget_records(void *context)
{
	struct probe *probe = context;

	for (size_t i = 0; i < probe->plan->events.count; i++)
		map_remove(&probe->owner->instance_readers, (uint64_t)probe->readers[i].layout.id);
	probe_forget_calls(probe);
}

void probe_disarm(struct probe *probe)
{
	struct probe_source *probes = probe->owner;
	struct error err;

	if (!probe->armed)
		return;
	if (probes->running && probes->instance)
		probe_report_dropped_starts(probe);
	probe->armed = false;
	join_close(probe->join);
	if (undo_run(probes->tracing, &probe->enabled, 0, &err))
		engine_notice(probes->source.engine, "%s", err.text);
	for (size_t i = 0; i < probe->plan->events.count; i++) {
		perf_watch_close(probe->readers[i].watch);
		probe->readers[i].watch = NULL;
		probe->readers[i].python_since_ns = 0;
	}
	if (probes->pipes)
		capture_flush(probes->source.engine);
	capture_call(probes->source.engine, forget_records, probe);
}

/* Closing an event waits for RCU grace periods under a global lock, so it cannot be parallel. */
static void disarm_all(struct probe_source *probes)
{
	uint64_t start_ns = monotonic_ns(), due_ns = start_ns + FIRST_PROGRESS_NS;
	size_t count = probes->probes.count;

	for (size_t left = count; left-- > 0;) {
		probe_disarm(probes->probes.items[left]);

		uint64_t now_ns = monotonic_ns();
		uint64_t seconds = (now_ns - start_ns) * left / (count - left) / NS_PER_S;

		if (now_ns < due_ns || !seconds)
			continue;
		engine_progress(probes->source.engine,
				"removing probes: %zu of %zu done, about %" PRIu64
				" s to go. The kernel removes them one at a time.",
				count - left, count, seconds);
		due_ns = now_ns + PROGRESS_INTERVAL_NS;
	}
}

void probes_close_channels(struct probe_source *probes)
{
	struct ftrace_channel *pipes = probes->pipes;

	capture_set(probes->source.engine, probes->pipes, NULL);
	ftrace_channel_close(pipes);
	disarm_all(probes);
	ftrace_instance_destroy(probes->instance);
	python_frames_close(probes);
	perf_channel_close(probes->perf);
	probes->instance = NULL;
	probes->perf = NULL;
}
