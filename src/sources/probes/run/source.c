#include <inttypes.h>
#include <ttop/base/escape.h>
#include <ttop/base/units.h>
#include <ttop/formats/output.h>

#include "arming.h"
#include "collection.h"
#include "globs.h"
#include "hits.h"
#include "join_table.h"
#include "silence.h"
#include "src/sources/probes/join/join.h"
#include "statistics.h"

#define TID_WIDTH 7

static struct source *alloc_source(struct engine *engine, const void *config)
{
	static const struct probes_config no_probes;
	struct probe_source *probes = xnew(struct probe_source);
	const struct engine_options *options = engine_options(engine);

	probes->source = (struct source){ &probes_source_class, engine };
	probes->late_names.source = &probes->source;
	probes->config = config ?: &no_probes;
	probes->resolver.vmlinux_path = options->vmlinux;
	probes->resolver.allow_go_return = options->allowed & ALLOW_GO_RETURN;
	probes->resolver.allow_user_return = options->allowed & ALLOW_USER_RETURN;
	probes->measured_ns = monotonic_ns();
	pthread_mutex_init(&probes->mutex, NULL);
	return &probes->source;
}

static void free_source(struct source *source)
{
	struct probe_source *probes = probe_source_of(source);

	tracing_close(probes->tracing);
	vector_for_each(probe, &probes->probes) {
		join_free((*probe)->join);
		probe_free(*probe);
	}
	vector_free(&probes->probes);
	resolver_free(&probes->resolver);
	listing_free(&probes->listing);
	map_free(&probes->instance_readers, NULL);
	buffer_free(&probes->repaired_stack);
	vector_free(&probes->diverted);
	shared_put(probes->overview);
	pthread_mutex_destroy(&probes->mutex);
	free(probes->counted_binary);
	free(probes);
}

const struct probes_config *probes_config(struct source *source)
{
	return probe_source_of(source)->config;
}

static int add_configured(struct probe_source *probes, struct probe_failure *failure)
{
	struct name_list notes = { 0 };
	int result = 0;

	vector_for_each(text, &probes->config->definitions)
		result = result ?: probes_add_all(probes, *text, NULL, NULL, &notes, failure);
	vector_for_each(note, &notes)
		engine_notice(probes->source.engine, "%s", *note);
	name_list_free(&notes);
	return result;
}

/* Fails if every probe that has the field has a string there. @name may be NULL. */
static int check_number(const struct probe_source *probes, const char *option, const char *name,
			struct error *err)
{
	const char *bare = name && strchr(name, '.') ? strchr(name, '.') + 1 : name;
	bool is_text = false;

	vector_for_each(probe, &probes->probes)
		for (size_t i = 0; bare && i < (*probe)->plan->events.count; i++) {
			const struct field_layout *field =
				layout_find(&(*probe)->readers[i].layout, bare);

			if (field && field->kind != VALUE_STRING && !field->item_size)
				return 0;
			is_text = is_text || field;
		}
	if (is_text)
		return error_usage(err,
				   "%s: '%s' is no number. --by counts the hits for each value.",
				   option, name);
	return 0;
}

static int start(struct source *source, struct error *err)
{
	struct probe_source *probes = probe_source_of(source);
	struct probe_failure failure;
	int result = probes_prepare(probes, &failure.error);

	if (!result && !probes->configured) {
		probes->configured = true;
		result =
			add_configured(probes, &failure) ?:
				check_number(probes, "--sum", probes->config->sum, &failure.error) ?:
				check_number(probes, "--histogram", probes->config->histogram,
					     &failure.error);
		resolver_release(&probes->resolver);
	}
	result = result ?: probes_arm_all(probes, &failure);
	if (result) {
		*err = failure.error;
		probes_close_channels(probes);
		return -1;
	}
	probes->running = true;
	probes_measure(probes);
	return 0;
}

static void disable(struct source *source)
{
	struct probe_source *probes = probe_source_of(source);

	probes->running = false;
	if (probes->perf)
		perf_channel_disable(probes->perf);
	if (probes->pipes)
		ftrace_channel_disable(probes->pipes);
	vector_for_each(probe, &probes->probes) {
		join_disable((*probe)->join);
		probe_report_dropped_starts(*probe);
	}
}

static const char *cause_of_misses(const struct probe_plan *plan)
{
	if (plan->kind == PROBE_KRETPROBE)
		return "more calls were open at once than its maxactive, the N of rN:NAME";
	if (plan->at_instructions)
		return "they never returned";
	if (plan->timed)
		return "they never returned, or were nested more than 64 deep";
	return "it fired inside another kprobe";
}

static void stop(struct source *source)
{
	struct probe_source *probes = probe_source_of(source);

	probes_close_channels(probes);
	late_names_finish(&probes->late_names);
	probes_measure(probes);
	if (!engine_options(source->engine)->interactive)
		probes_report_unfired(probes);
	vector_for_each(probe, &probes->probes)
		if ((*probe)->misses && !engine_options(source->engine)->interactive)
			engine_notice(source->engine,
				      "%s: %" PRIu64 " hits, %" PRIu64 " missed: %s",
				      (*probe)->label, (*probe)->measured_hits, (*probe)->misses,
				      cause_of_misses((*probe)->plan));
}

static void after_round(struct source *source, uint64_t handled_ns)
{
	struct probe_source *probes = probe_source_of(source);

	late_names_release(&probes->late_names);
	vector_for_each(probe, &probes->probes)
		join_after_round((*probe)->join);
	if (probes->probes.count)
		probes_measure_soon(probes);
}

static void thread_changed(struct source *source, enum thread_change change, struct thread *thread,
			   struct thread *parent, uint64_t time_ns)
{
	struct probe_source *probes = probe_source_of(source);

	if (probes->pipes)
		ftrace_channel_thread_changed(probes->pipes, change, thread);
	if (change == THREAD_FORKED)
		return;
	vector_for_each(probe, &probes->probes) {
		probe_forget_thread(*probe, thread_tid(thread));
		join_thread_changed((*probe)->join, change, thread);
	}
}

void probe_format_overload(struct buffer *out, const struct event *event)
{
	const struct field *field = event_type_field(event->type, OVERLOAD_FIELD);

	if (!field || field->group || !value_is_string(event_value(event, field->slot)))
		return;
	buffer_add_text(out, " in ");
	value_format(out, event_value(event, field->slot), false);
}

static void format_summary(struct buffer *out, const struct event *event)
{
	struct value duration = event_role(event, ROLE_DURATION);

	escape_c_string(out, event->type->name ?: "?");
	buffer_add_char(out, '(');
	event_format_group(out, event, "args", ", ");
	buffer_add_char(out, ')');
	probe_format_overload(out, event);
	if (duration.kind == VALUE_DURATION) {
		buffer_add_char(out, ' ');
		format_duration(out, duration.as.number);
	}
}

static void format_text(struct buffer *out, const struct event *event,
			const struct trace_info *info)
{
	text_format_origin(out, event, info, TID_WIDTH);
	format_summary(out, event);
	buffer_add_char(out, '\n');
}

const struct source_class probes_source_class = {
	.id = SOURCE_PROBES,
	.name = "probes",
	.kind_with_args = "probe",
	.alloc = alloc_source,
	.free = free_source,
	.start = start,
	.disable = disable,
	.stop = stop,
	.after_round = after_round,
	.thread_changed = thread_changed,
	.format_text = format_text,
	.format_summary = format_summary,
};
