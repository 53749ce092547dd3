/* --histogram: a field's distribution for each probe, in place of the hits. */
#include <inttypes.h>
#include <ttop/aggregate/histogram.h>
#include <ttop/base/escape.h>

#include "probe.h"

#define BAR_WIDTH 40

struct series {
	const struct event_type *type;
	const struct field *field;
	struct histogram *histogram;
};

struct histogram_sink {
	struct sink sink;
	struct output *output;
	const char *field;
	VECTOR(struct series) series;
};

static struct histogram_sink *own(struct sink *sink)
{
	return container_of(sink, struct histogram_sink, sink);
}

static int begin(struct sink *sink, const struct trace_info *info, struct error *err)
{
	return 0;
}

static int flush(struct sink *sink, struct error *err)
{
	return 0;
}

static int count_event(struct sink *sink, const struct event *event, struct error *err)
{
	struct histogram_sink *self = own(sink);
	struct series *series = NULL;

	if (event->flags & (EVENT_GAP | EVENT_QUIET))
		return 0;
	vector_for_each(known, &self->series)
		if (known->type == event->type)
			series = known;
	if (!series) {
		const struct field *field = event_type_field(event->type, self->field);

		vector_push(&self->series,
			    (struct series){ event->type, field,
					     field ? xnew(struct histogram) : NULL });
		series = &self->series.items[self->series.count - 1];
	}
	if (series->field)
		histogram_add(series->histogram, event_value(event, series->field->slot));
	return 0;
}

static void print_series(struct buffer *out, const struct series *series)
{
	struct histogram_bar bars[HISTOGRAM_MAX_BARS];
	size_t count = histogram_bars(series->histogram, bars);
	bool is_time = field_is_time(series->field->name);
	struct buffer range = { 0 };
	uint64_t most = 1;

	escape_c_string(out, series->type->name ?: "?");
	buffer_add_char(out, ' ');
	escape_c_string(out, series->field->name);
	buffer_add_text(out, ": ");
	histogram_format_summary(out, series->histogram, is_time);
	buffer_add_char(out, '\n');
	for (size_t i = 0; i < count; i++)
		most = MAX(most, bars[i].count);
	for (size_t i = 0; i < count; i++) {
		buffer_clear(&range);
		histogram_format_range(&range, &bars[i], is_time);
		buffer_printf(out, "%24s %10" PRIu64 " |", buffer_text(&range), bars[i].count);
		buffer_add_repeat(out, '#', (bars[i].count * BAR_WIDTH + most - 1) / most);
		buffer_add_char(out, '\n');
	}
	buffer_free(&range);
}

static int end(struct sink *sink, const struct totals *totals, struct error *err)
{
	struct histogram_sink *self = own(sink);
	bool printed = false;

	vector_for_each(series, &self->series)
		if (series->field && series->histogram->count) {
			print_series(&self->output->pending, series);
			printed = true;
		}
	if (!printed && self->series.count)
		return error_usage(err, "--histogram: no hit had a number named '%s'", self->field);
	if (!printed)
		buffer_add_text(&self->output->pending, "no hits\n");
	if (totals->lost)
		buffer_printf(&self->output->pending, "%" PRIu64 " lost hits are not counted\n",
			      totals->lost);
	return output_flush(self->output, err);
}

static void free_sink(struct sink *sink)
{
	vector_for_each(series, &own(sink)->series)
		free(series->histogram);
	vector_free(&own(sink)->series);
	free(own(sink));
}

struct sink *probe_histogram_sink(struct invocation *invocation, struct engine *engine,
				  struct output *output, struct error *err)
{
	static const struct sink_class class = { begin, count_event, flush, end, free_sink };
	const struct probe_settings *settings = invocation->settings;
	struct histogram_sink *self = xnew(struct histogram_sink);

	*self = (struct histogram_sink){ { &class }, output, settings->histogram };
	return &self->sink;
}
