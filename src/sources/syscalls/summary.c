/* The output of -s. */
#include <inttypes.h>
#include <ttop/base/errnos.h>
#include <ttop/base/escape.h>
#include <ttop/formats/output.h>

#include "events/format.h"
#include "state.h"

struct summary {
	struct sink sink;
	struct sink *json;
	struct output *output;
	struct syscalls *syscalls;
	struct call_totals of_events;
};

static struct summary *summary_of(struct sink *sink)
{
	return container_of(sink, struct summary, sink);
}

static int summary_begin(struct sink *sink, const struct trace_info *info, struct error *err)
{
	struct sink *json = summary_of(sink)->json;

	return json ? json->class->begin(json, info, err) : 0;
}

static int summary_write(struct sink *sink, const struct event *event, struct error *err)
{
	struct summary *summary = summary_of(sink);
	struct value duration = event_role(event, ROLE_DURATION);
	const char *error = value_text(event_role(event, ROLE_ERRNO));
	struct call_counts counts = { .calls = event_weight(event) };

	if (event->flags & EVENT_GAP && summary->json)
		return summary->json->class->write(summary->json, event, err);
	bool is_call = !(event->flags & (EVENT_QUIET | EVENT_BLOCKED)) &&
		       !strcmp(event->type->kind, "syscall");

	if (!(is_call || event->flags & EVENT_LOST_ROWS) || !event->task || !event->type->name)
		return 0;
	if (duration.kind == VALUE_DURATION)
		counts.total_ns = counts.max_ns = duration.as.number;
	memcpy(counts.comm, event->task->comm, sizeof(counts.comm));
	totals_add(&summary->of_events, event->type->name, event->task->pid,
		   error ? errno_parse(error) : 0, &counts);
	return 0;
}

static int summary_flush(struct sink *sink, struct error *err)
{
	return output_flush(summary_of(sink)->output, err);
}

static void add_text_row(struct buffer *out, const struct total *total, bool is_process)
{
	const size_t name_width = 24;
	uint64_t calls = total->group.amount.count, total_ns = (uint64_t)total->group.amount.sum;
	size_t start = out->length;

	escape_c_string(out, is_process && !total->pid ? "others" : total->name);
	if (total->pid)
		buffer_printf(out, "/%d", total->pid);
	buffer_add_repeat(out, ' ', name_width - MIN(name_width, out->length - start));
	buffer_printf(out, " %9" PRIu64 " %9" PRIu64 " ", calls, total->errors);
	buffer_add_fixed(out, total_ns / 1000, 3, 12);
	buffer_add_char(out, ' ');
	buffer_add_fixed(out, total_ns / MAX(calls, 1) / 1000, 3, 10);
	buffer_add_char(out, ' ');
	buffer_add_fixed(out, total->max_ns / 1000, 3, 10);
	vector_for_each(entry, &total->errnos) {
		buffer_add_text(out, entry == total->errnos.items ? "  " : ", ");
		format_errno(out, entry->error);
		buffer_printf(out, " %" PRIu64, entry->count);
	}
	buffer_add_char(out, '\n');
}

static void add_table(struct buffer *out, const struct groups *groups, bool of_processes)
{
	struct total sum = { .name = "total" };

	buffer_printf(out, "%-24s %9s %9s %12s %10s %10s  %s\n",
		      of_processes ? "process" : "syscall", "calls", "errors", "total ms",
		      "mean ms", "max ms", "errnos");
	vector_for_each(group, &groups->all) {
		const struct total *total = total_of(*group);

		add_text_row(out, total, of_processes);
		amount_add(&sum.group.amount, &total->group.amount);
		sum.errors += total->errors;
		sum.max_ns = MAX(sum.max_ns, total->max_ns);
	}
	if (!of_processes) {
		add_text_row(out, &sum, false);
		buffer_add_char(out, '\n');
	}
}

static void add_json_line(struct buffer *out, const struct total *total, bool is_process)
{
	uint64_t calls = total->group.amount.count, total_ns = (uint64_t)total->group.amount.sum;

	if (is_process)
		buffer_printf(out, "{\"type\":\"process_total\",\"pid\":%d,\"comm\":", total->pid);
	else
		buffer_add_text(out, "{\"type\":\"syscall_total\",\"name\":");
	if (escape_json(out, total->name, strlen(total->name)))
		buffer_add_text(out, ",\"escaped\":true");
	buffer_printf(out,
		      ",\"calls\":%" PRIu64 ",\"errors\":%" PRIu64 ",\"total_ns\":%" PRIu64
		      ",\"mean_ns\":%" PRIu64 ",\"max_ns\":%" PRIu64 ",\"errnos\":{",
		      calls, total->errors, total_ns, total_ns / MAX(calls, 1), total->max_ns);
	vector_for_each(entry, &total->errnos) {
		buffer_add_text(out, entry == total->errnos.items ? "\"" : ",\"");
		format_errno(out, entry->error);
		buffer_printf(out, "\":%" PRIu64, entry->count);
	}
	buffer_add_text(out, "}}\n");
}

static void add_totals(struct summary *summary, struct groups *groups, bool of_processes)
{
	struct buffer *out = &summary->output->pending;

	totals_sort(groups);
	if (summary->json)
		vector_for_each(group, &groups->all)
			add_json_line(out, total_of(*group), of_processes);
	else
		add_table(out, groups, of_processes);
}

static int summary_end(struct sink *sink, const struct totals *totals, struct error *err)
{
	struct summary *summary = summary_of(sink);
	struct syscalls *syscalls = summary->syscalls;
	struct call_totals *counted =
		syscalls->config->count_only ? &syscalls->unsent : &summary->of_events;

	add_totals(summary, &counted->by_name, false);
	add_totals(summary, &counted->by_pid, true);
	if (summary->json)
		return summary->json->class->end(summary->json, totals, err);
	return output_flush(summary->output, err);
}

static void summary_free(struct sink *sink)
{
	struct summary *summary = summary_of(sink);

	if (summary->json)
		summary->json->class->free(summary->json);
	totals_free(&summary->of_events);
	free(summary);
}

struct sink *syscalls_summary_alloc(struct source *source, struct output *output, struct sink *json)
{
	static const struct sink_class class = { summary_begin, summary_write, summary_flush,
						 summary_end, summary_free };
	struct summary *summary = xnew(struct summary);

	*summary = (struct summary){ { &class }, json, output, syscalls_of(source) };
	return &summary->sink;
}
