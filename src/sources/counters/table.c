/* A row as text, in the manner of perf stat. Each row knows its place, so replay needs no state. */
#include <inttypes.h>
#include <ttop/base/escape.h>
#include <ttop/base/units.h>

#include "figures.h"
#include "rounds.h"

#define AMOUNT_WIDTH 18
#define UNIT_WIDTH 4
#define NAME_WIDTH 28
#define FIGURE_NUMBER_WIDTH 8
#define FIGURE_WIDTH 30
#define THREAD_WIDTH 24
#define CPU_WIDTH 7
#define TIME_WIDTH 16

void row_format_amount(struct buffer *out, const struct event *event)
{
	if (event_value(event, ROW_AMOUNT).kind != VALUE_NONE)
		value_format(out, event_value(event, ROW_AMOUNT), false);
	else if (event_value(event, ROW_VALUE).kind != VALUE_NONE)
		format_grouped(out, slot_number(event, ROW_VALUE));
	else if (event_value(event, ROW_RAW).kind != VALUE_NONE)
		buffer_add_text(out, "<not counted>");
	else
		buffer_add_text(out, "<not supported>");
}

static void add_unit(struct buffer *out, const struct event *event)
{
	if (event_value(event, ROW_UNIT).kind != VALUE_NONE)
		value_format(out, event_value(event, ROW_UNIT), false);
}

static void add_name(struct buffer *out, const struct event *event)
{
	escape_c_string(out, event->type->name ? event->type->name : "?");
}

static void add_thread(struct buffer *out, const struct event *event)
{
	escape_c_string(out, event->task->comm);
	buffer_printf(out, "-%d", event->task->tid);
}

/* A negative @width aligns to the left. */
static void add_column(struct buffer *out, const struct event *event, int width,
		       void (*add)(struct buffer *out, const struct event *event))
{
	struct buffer cell = { 0 };

	add(&cell, event);
	buffer_printf(out, "%*s ", width, buffer_text(&cell));
	buffer_free(&cell);
}

static void add_heading(struct buffer *out, const struct event *event,
			const struct trace_info *info)
{
	if (!(event->flags & ROW_OF_INTERVAL)) {
		buffer_printf(out, "\n Performance counter stats for '%s'", info->target);
		if (slot_number(event, ROW_RUNS) > 1)
			buffer_printf(out, " (%" PRIu64 " runs)", slot_number(event, ROW_RUNS));
		buffer_add_text(out, ":\n\n");
		return;
	}
	buffer_printf(out, "#%*s ", TIME_WIDTH - 1, "time");
	if (event->task)
		buffer_printf(out, "%*s ", THREAD_WIDTH, "comm-tid");
	else if (event->cpu >= 0)
		buffer_printf(out, "%-*s ", CPU_WIDTH, "CPU");
	buffer_printf(out, "%*s unit events\n", AMOUNT_WIDTH, "counts");
}

static void add_remarks(struct buffer *out, const struct event *event)
{
	const char *figure = value_text(event_value(event, ROW_FIGURE));
	uint64_t enabled_ns = slot_number(event, ROW_ENABLED);
	uint64_t running_ns = slot_number(event, ROW_RUNNING);
	const char *spread = value_text(event_value(event, ROW_SPREAD));
	size_t start = out->length;

	if (figure) {
		size_t digits = strspn(figure, "0123456789.");

		buffer_add_text(out, "# ");
		buffer_add_repeat(out, ' ', FIGURE_NUMBER_WIDTH - MIN(digits, FIGURE_NUMBER_WIDTH));
		value_format(out, event_value(event, ROW_FIGURE), false);
		buffer_add_text(out, "  ");
	}
	if (spread && slot_number(event, ROW_RUNS) > 1) {
		buffer_add_repeat(out, ' ', FIGURE_WIDTH - MIN(out->length - start, FIGURE_WIDTH));
		buffer_printf(out, "( +- %*s", (int)(6 - MIN(strlen(spread), 6)), "");
		escape_message(out, spread);
		buffer_add_text(out, " )  ");
	}
	if (running_ns < enabled_ns)
		buffer_printf(out, "(%.2f%%)", 100 * (double)running_ns / (double)enabled_ns);
}

static void add_elapsed_time(struct buffer *out, const struct event *event)
{
	uint64_t elapsed_ns = slot_number(event, ROW_ELAPSED);
	uint64_t error_ns = slot_number(event, ROW_ELAPSED_ERROR);

	buffer_add_char(out, '\n');
	buffer_add_fixed(out, elapsed_ns, 9, AMOUNT_WIDTH);
	if (slot_number(event, ROW_RUNS) <= 1) {
		buffer_add_text(out, " seconds time elapsed\n\n");
		return;
	}
	buffer_add_text(out, " +- ");
	buffer_add_fixed(out, error_ns, 9, 0);
	buffer_printf(out, " seconds time elapsed  ( +- %5.2f%% )\n\n",
		      100 * (double)error_ns / (double)MAX(elapsed_ns, 1));
}

void row_format_text(struct buffer *out, const struct event *event, const struct trace_info *info)
{
	if (event->flags & ROW_OPENS_TABLE)
		add_heading(out, event, info);
	if (event->flags & ROW_OF_INTERVAL) {
		if (info->clock == CLOCK_STYLE_DEFAULT)
			buffer_add_fixed(out, slot_number(event, ROW_ELAPSED), 9, TIME_WIDTH);
		else
			trace_format_time(out, info, event->time_ns, info->clock);
		buffer_add_char(out, ' ');
	}
	if (event->task)
		add_column(out, event, THREAD_WIDTH, add_thread);
	else if (event->cpu >= 0)
		buffer_printf(out, "CPU%-*d ", CPU_WIDTH - 3, event->cpu);
	add_column(out, event, AMOUNT_WIDTH, row_format_amount);
	add_column(out, event, -UNIT_WIDTH, add_unit);
	add_column(out, event, -NAME_WIDTH, add_name);
	add_remarks(out, event);
	while (out->data[out->length - 1] == ' ')
		out->length--;
	buffer_add_char(out, '\n');
	if (event->flags & ROW_CLOSES_TABLE)
		add_elapsed_time(out, event);
}

void row_format_summary(struct buffer *out, const struct event *event)
{
	add_name(out, event);
	buffer_add_text(out, " = ");
	row_format_amount(out, event);
	if (event_value(event, ROW_UNIT).kind != VALUE_NONE)
		buffer_add_char(out, ' ');
	add_unit(out, event);
}
