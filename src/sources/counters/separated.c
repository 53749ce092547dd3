/* -x: a row as fields with a separator between them, in the order of perf stat -x. */
#include <inttypes.h>
#include <ttop/base/escape.h>

#include "rounds.h"

#define TIME_WIDTH 16

struct separated_sink {
	struct sink sink;
	struct output *output;
	const char *separator;
};

static struct separated_sink *separated_of(struct sink *sink)
{
	return container_of(sink, struct separated_sink, sink);
}

static void add_plain_amount(struct buffer *out, const struct event *event)
{
	struct buffer grouped = { 0 };

	row_format_amount(&grouped, event);
	for (size_t i = 0; i < grouped.length; i++)
		if (grouped.data[i] != ',')
			buffer_add_char(out, grouped.data[i]);
	buffer_free(&grouped);
}

/* "0.98 insn per cycle" and "1.20% of all branches" are a number and a unit. */
static void add_figure(struct buffer *out, const struct event *event, const char *separator)
{
	const char *figure = value_text(event_value(event, ROW_FIGURE)) ?: "";
	size_t digits = strspn(figure, "0123456789.");

	buffer_add(out, figure, digits);
	buffer_add_text(out, separator);
	escape_message(out, figure + digits + strspn(figure + digits, "% "));
}

static void format_row(struct buffer *out, const struct event *event, const char *separator)
{
	uint64_t enabled_ns = slot_number(event, ROW_ENABLED);
	uint64_t running_ns = slot_number(event, ROW_RUNNING);

	if (event->flags & ROW_OF_INTERVAL) {
		buffer_add_fixed(out, slot_number(event, ROW_ELAPSED), 9, TIME_WIDTH);
		buffer_add_text(out, separator);
	}
	if (event->task) {
		escape_c_string(out, event->task->comm);
		buffer_printf(out, "-%d%s", event->task->tid, separator);
	} else if (event->cpu >= 0) {
		buffer_printf(out, "CPU%d%s", event->cpu, separator);
	}
	add_plain_amount(out, event);
	buffer_add_text(out, separator);
	escape_c_string(out, value_text(event_value(event, ROW_UNIT)) ?: "");
	buffer_add_text(out, separator);
	escape_c_string(out, event->type->name ?: "?");
	if (slot_number(event, ROW_RUNS) > 1) {
		buffer_add_text(out, separator);
		escape_message(out, value_text(event_value(event, ROW_SPREAD)) ?: "0.00%");
	}
	buffer_printf(out, "%s%" PRIu64 "%s%.2f%s", separator, running_ns, separator,
		      running_ns < enabled_ns ? 100 * (double)running_ns / (double)enabled_ns : 100,
		      separator);
	add_figure(out, event, separator);
	buffer_add_char(out, '\n');
}

static int begin(struct sink *sink, const struct trace_info *info, struct error *err)
{
	return 0;
}

static int write_event(struct sink *base, const struct event *event, struct error *err)
{
	struct separated_sink *sink = separated_of(base);

	if (event->type->source->id != SOURCE_COUNTERS || event->flags & EVENT_QUIET)
		return 0;
	if (event->flags & EVENT_GAP) {
		buffer_add_text(&sink->output->pending, "# ");
		text_format_gap(&sink->output->pending, event, slot_number(event, GAP_COUNT));
		buffer_add_char(&sink->output->pending, '\n');
	} else {
		format_row(&sink->output->pending, event, sink->separator);
	}
	return output_spill(sink->output, err);
}

static int flush(struct sink *sink, struct error *err)
{
	return output_flush(separated_of(sink)->output, err);
}

static int end(struct sink *sink, const struct totals *totals, struct error *err)
{
	return flush(sink, err);
}

static void free_sink(struct sink *sink)
{
	free(separated_of(sink));
}

struct sink *separated_sink_alloc(struct output *output, const char *separator)
{
	static const struct sink_class class = { begin, write_event, flush, end, free_sink };
	struct separated_sink *sink = xnew(struct separated_sink);

	*sink = (struct separated_sink){ { &class }, output, separator };
	return &sink->sink;
}
