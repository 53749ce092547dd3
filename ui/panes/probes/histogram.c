/* One numeric field of one probe, in powers of two. */
#include <ttop/aggregate/histogram.h>

#include "probes.h"

#define RANGE_WIDTH 24

struct series {
	const struct event_type *type;
	const struct field *field;
};

struct histogram_view {
	struct view view;
	VECTOR(struct series) series; /* every numeric field that has been seen */
	size_t chosen;
	struct histogram histogram;
	struct scroller scroller;
};

static struct histogram_view *own(struct view *view)
{
	return container_of(view, struct histogram_view, view);
}

static void clear(struct view *view)
{
	memset(&own(view)->histogram, 0, sizeof(struct histogram));
}

static void release(struct view *view)
{
	vector_free(&own(view)->series);
}

/* Orders a probe's fields: durations first, pointers last. */
static void learn_type(struct histogram_view *self, const struct event *event)
{
	vector_for_each(series, &self->series)
		if (series->type == event->type)
			return;
	for (int rank = 0; rank < 3; rank++)
		for (size_t i = 0; i < event->type->field_count; i++) {
			const struct field *field = &event->type->fields[i];
			enum value_kind kind = event_value(event, field->slot).kind;

			if (kind >= VALUE_SIGNED && kind <= VALUE_DURATION &&
			    !(field->flags & FIELD_INTERNAL) &&
			    rank == (field_is_time(field->name) ? 0 : 1 + (kind == VALUE_HEX)))
				vector_push(&self->series, (struct series){ event->type, field });
		}
}

static void add(struct view *view, const struct event *event, uint64_t number)
{
	struct histogram_view *self = own(view);
	const struct series *series;

	if (event->flags & EVENT_GAP)
		return;
	learn_type(self, event);
	series = self->series.count ? &self->series.items[self->chosen] : NULL;
	if (series && series->type == event->type)
		histogram_add(&self->histogram, event_value(event, series->field->slot));
}

static void describe(struct view *view, struct text *line)
{
	const struct histogram_view *self = own(view);

	if (!self->series.count)
		return;
	text_add(line, STYLE_PLAIN, " of ");
	text_add_outside(line, STYLE_STRONG, self->series.items[self->chosen].field->name);
	text_add(line, STYLE_PLAIN, " in ");
	text_add_outside(line, STYLE_NAME, self->series.items[self->chosen].type->name);
}

static void write_document(struct histogram_view *self, int width, struct document *out)
{
	struct histogram_bar bars[HISTOGRAM_MAX_BARS];
	size_t count = histogram_bars(&self->histogram, bars);
	struct buffer text = { 0 };
	uint64_t most = 1;
	bool is_time;

	if (!self->series.count) {
		document_printf(out, STYLE_DIM, "No hit has a numeric field. Press e to add one.");
		return;
	}
	is_time = field_is_time(self->series.items[self->chosen].field->name);
	histogram_format_summary(&text, &self->histogram, is_time);
	text_take(document_add(out), STYLE_STRONG, &text);
	if (self->view.has_gaps)
		document_printf(out, STYLE_WARNING, "Lost hits are not counted.");
	for (size_t i = 0; i < count; i++)
		most = MAX(most, bars[i].count);
	for (size_t i = 0; i < count; i++) {
		struct text *line;

		histogram_format_range(&text, &bars[i], is_time);
		line = document_printf(out, STYLE_PLAIN, "%*s %9llu ", RANGE_WIDTH,
				       buffer_text(&text), (unsigned long long)bars[i].count);
		text_add_bar(line, STYLE_GOOD, (double)bars[i].count / (double)most,
			     MAX(width - line->width - 1, 0));
		buffer_free(&text);
	}
}

static void draw(struct view *view, struct rect area)
{
	struct document document = { 0 };

	area = rect_inset(area, 1);
	write_document(own(view), area.width, &document);
	document_draw_scrolled(&document, area, &own(view)->scroller, false);
	document_free(&document);
}

static void save(struct view *view, struct buffer *out)
{
	struct document document = { 0 };

	describe(view, document_add(&document));
	write_document(own(view), 80, &document);
	document_format(&document, out);
	document_free(&document);
}

static bool act(struct view *view, enum action action)
{
	struct histogram_view *self = own(view);
	size_t count = self->series.count;

	if (action != ACTION_GROUP && action != ACTION_LEFT && action != ACTION_RIGHT)
		return document_scroll(&self->scroller, action, HISTOGRAM_MAX_BARS + 2);
	if (count) {
		self->chosen = (self->chosen + (action == ACTION_LEFT ? count - 1 : 1)) % count;
		view_rescan(view);
	}
	return true;
}

static void add_hints(struct view *view, struct hints *hints)
{
	hints_add(hints, ACTION_GROUP, "Next field");
}

const struct view_class probe_histogram_view = {
	.name = "histogram",
	.size = sizeof(struct histogram_view),
	.clear = clear,
	.release = release,
	.add = add,
	.draw = draw,
	.describe = describe,
	.add_hints = add_hints,
	.act = act,
	.save = save,
};
