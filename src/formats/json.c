#include <inttypes.h>
#include <ttop/engine/source.h>
#include <ttop/process/task.h>

#include "json_line.h"
#include "stream_sink.h"

static void add_remembered_stack(struct stream_sink *sink, struct json_line *line,
				 const struct stack *stack)
{
	struct json_line part = { line->out };
	size_t start = line->out->length;

	if (stream_sink_recall(sink, stack->shared.hash))
		return;
	json_add_stack(&part, stack);
	line->escaped |= part.escaped;
	if (!part.escaped)
		stream_sink_remember(sink, stack->shared.hash, start);
}

static int begin(struct sink *base, const struct trace_info *info, struct error *err)
{
	struct stream_sink *sink = stream_sink_of(base);
	struct json_line line = json_begin_line(sink->output, "start");

	sink->info = *info;
	json_add_text(&line, "version", info->version);
	json_add_text(&line, "host", info->host);
	json_add_text(&line, "kernel", info->kernel);
	json_add_number(&line, "wall_ns", VALUE_UNSIGNED, info->start_wall_ns);
	json_add_number(&line, "time_ns", VALUE_UNSIGNED, info->start_ns);
	return json_end_line(&line, sink->output, err);
}

/* Without an @example, it stands for the groups that were dropped. */
static void add_lost_call(struct json_line *line, const struct event *example, uint64_t count)
{
	const struct task *task =
		example && example->task && example->task->pid ? example->task : NULL;

	buffer_add_char(line->out, '{');
	json_add_number(line, "pid", task ? VALUE_SIGNED : VALUE_NONE, task ? task->pid : 0);
	json_add_text(line, "comm", task ? task->comm : NULL);
	json_add_text(line, "name", example ? example->type->name : NULL);
	json_add_text(line, "errno", example ? value_text(event_role(example, ROLE_ERRNO)) : NULL);
	json_add_number(line, "count", VALUE_UNSIGNED, count);
	json_close_with(line, "},");
}

static void add_lost_calls(struct json_line *line, struct groups *groups)
{
	if (!groups->all.count)
		return;
	groups_sort(groups);
	buffer_add_text(line->out, "\"lost_calls\":[");
	vector_for_each(group, &groups->all)
		add_lost_call(line, (*group)->example, (*group)->amount.count);
	if (groups->dropped)
		add_lost_call(line, NULL, groups->of_dropped.count);
	json_close_with(line, "],");
}

static int write_event(struct sink *base, const struct event *event, struct error *err)
{
	if (event->flags & EVENT_LOST_ROWS)
		groups_add(&stream_sink_of(base)->lost_rows, event);
	if (event->flags & EVENT_QUIET)
		return 0;

	struct stream_sink *sink = stream_sink_of(base);
	struct json_line line = json_begin_line(sink->output, event->type->kind);
	const struct task *task = event->task;

	json_add_number(&line, "time_ns", VALUE_UNSIGNED, event->time_ns);
	json_add_number(&line, "cpu", event->cpu < 0 ? VALUE_NONE : VALUE_SIGNED, event->cpu);
	if (!(event->flags & EVENT_GAP)) {
		json_add_number(&line, "pid", task ? VALUE_SIGNED : VALUE_NONE,
				task ? task->pid : 0);
		json_add_number(&line, "tid", task ? VALUE_SIGNED : VALUE_NONE,
				task ? task->tid : 0);
		json_add_text(&line, "comm", task ? task->comm : NULL);
		json_add_container(&line, task);
	}
	if (event->type->name)
		json_add_text(&line, "name", event->type->name);
	json_add_fields(&line, event);
	if (event->stack && event->flags & EVENT_FATAL)
		json_add_stack_with(&line, event->stack, event_variables(event));
	else if (event->stack && sink->info.callchains)
		add_remembered_stack(sink, &line, event->stack);
	return json_end_line(&line, sink->output, err);
}

static int end(struct sink *base, const struct totals *totals, struct error *err)
{
	struct output *output = stream_sink_of(base)->output;
	struct json_line line = json_begin_line(output, "summary");

	json_add_number(&line, "seen", VALUE_UNSIGNED, totals_seen(totals));
	json_add_number(&line, "delivered", VALUE_UNSIGNED, totals->delivered);
	json_add_number(&line, "filtered", VALUE_UNSIGNED, totals->filtered);
	json_add_number(&line, "lost", VALUE_UNSIGNED, totals->lost);
	json_add_number(&line, "without_stack", VALUE_UNSIGNED, totals->without_stack);
	json_add_number(&line, "without_mapping", VALUE_UNSIGNED, totals->without_mapping);
	json_add_number(&line, "lost_task_records", VALUE_UNSIGNED, totals->lost_task_records);
	add_lost_calls(&line, &stream_sink_of(base)->lost_rows);
	return json_end_line(&line, output, err) ? -1 : output_flush(output, err);
}

struct sink *json_sink_alloc(struct output *output)
{
	static const struct sink_class class = { begin, write_event, stream_sink_flush, end,
						 stream_sink_free };

	return stream_sink_alloc(&class, output);
}
