/* One numeric field of one probe, in powers of two: as a whole, or for each key. */
#include <ttop/aggregate/histograms.h>
#include <ttop/base/units.h>
#include <ttop/formats/report.h>

#include "probes.h"

#define RANGE_WIDTH 24
#define NUMBER_WIDTH 8
#define FEWEST_KEY_ROWS 3

struct series {
	const struct event_type *type;
	const struct field *field;
	char *name; /* with its group */
};

struct histogram_view {
	struct view view;
	VECTOR(struct series) series; /* every numeric field that has been seen */
	size_t chosen;
	struct name_list keys;
	struct histograms histograms; /* zeroed until the chosen field's first hit */
	struct scroller bars, rows;
	const struct group *selected; /* only compared; NULL while the first row is */
};

static struct histogram_view *own(struct view *view)
{
	return container_of(view, struct histogram_view, view);
}

static void clear(struct view *view)
{
	histograms_free(&own(view)->histograms);
	own(view)->selected = NULL;
	own(view)->rows.selected = 0;
}

static void release(struct view *view)
{
	vector_for_each(series, &own(view)->series)
		free(series->name);
	vector_free(&own(view)->series);
	name_list_free(&own(view)->keys);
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
			struct value value = event_value(event, field->slot);

			if (!value_is_number(value) || field->flags & FIELD_INTERNAL ||
			    rank != (field_is_time(field->name) ? 0 :
								  1 + (value.kind == VALUE_HEX)))
				continue;
			vector_push(
				&self->series,
				(struct series){ event->type, field,
						 xasprintf("%s%s%s", field->group ?: "",
							   field->group ? "." : "", field->name) });
		}
}

static bool needs_names(struct view *view)
{
	vector_for_each(key, &own(view)->keys)
		if (field_needs_names(*key))
			return true;
	return false;
}

static void add(struct view *view, const struct event *event, uint64_t number)
{
	struct histogram_view *self = own(view);
	const char *keys[MAX_GROUP_KEYS] = { NULL };

	if (event->flags & EVENT_GAP)
		return;
	learn_type(self, event);
	if (!self->series.count || self->series.items[self->chosen].type != event->type)
		return;
	if (!self->histograms.field.name) {
		for (size_t i = 0; i < self->keys.count; i++)
			keys[i] = self->keys.items[i];
		histograms_init(&self->histograms, self->series.items[self->chosen].name, keys,
				NULL);
	}
	histograms_add(&self->histograms, event);
}

static void group_by(struct view *view, const char *const keys[MAX_GROUP_KEYS])
{
	struct name_list earlier = own(view)->keys;

	own(view)->keys = (struct name_list){ 0 };
	for (size_t i = 0; i < MAX_GROUP_KEYS && keys[i]; i++)
		name_list_add(&own(view)->keys, keys[i]);
	view_rescan(view);
	name_list_free(&earlier);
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
	vector_for_each(key, &self->keys) {
		text_add(line, STYLE_PLAIN, key == self->keys.items ? " by " : ",");
		text_add_outside(line, STYLE_PLAIN, *key);
	}
}

static bool is_time(const struct histogram_view *self)
{
	return field_is_time(self->series.items[self->chosen].field->name);
}

static void write_bars(struct histogram_view *self, const struct group *group, int width,
		       struct document *out)
{
	struct histogram_bar bars[HISTOGRAM_MAX_BARS];
	size_t count = histogram_bars(histogram_of(group), bars);
	struct buffer text = { 0 };
	uint64_t most = 1;

	histogram_format_summary(&text, histogram_of(group), is_time(self));
	text_take(document_add(out), STYLE_STRONG, &text);
	for (size_t i = 0; i < count; i++)
		most = MAX(most, bars[i].count);
	for (size_t i = 0; i < count; i++) {
		struct text *line;

		histogram_format_range(&text, &bars[i], is_time(self));
		line = document_printf(out, STYLE_PLAIN, "%*s %9llu ", RANGE_WIDTH,
				       buffer_text(&text), (unsigned long long)bars[i].count);
		text_add_bar(line, STYLE_GOOD, (double)bars[i].count / (double)most,
			     MAX(width - line->width - 1, 0));
		buffer_free(&text);
	}
}

static void write_remarks(const struct histogram_view *self, struct document *out)
{
	const struct groups *groups = &self->histograms.groups;

	if (!self->series.count)
		document_printf(out, STYLE_DIM, "No hit has a numeric field. Press e to add one.");
	else if (!groups->all.count)
		document_printf(out, STYLE_STRONG, "count 0");
	if (self->view.has_gaps)
		document_printf(out, STYLE_WARNING, "Lost hits are not counted.");
	if (groups->dropped)
		document_printf(out, STYLE_WARNING, "Of over %d keys, rare ones are left out.",
				MAX_HISTOGRAMS);
}

static void add_keys(struct histogram_view *self, const struct group *group, struct text *line)
{
	struct buffer text = { 0 };

	group_format_keys(&text, &self->histograms.groups, group, false);
	text_take(line, STYLE_NAME, &text);
}

static void draw_row(struct histogram_view *self, size_t index, struct rect row)
{
	static const double percents[] = { 50, 90, 99, 100 };
	const struct group *group = self->histograms.groups.all.items[index];
	const struct histogram *histogram = histogram_of(group);
	struct buffer number = { 0 };
	struct text line = { 0 };

	format_count(&number, (double)histogram->count);
	text_printf(&line, STYLE_STRONG, "%*s", NUMBER_WIDTH, buffer_text(&number));
	for (size_t i = 0; i < ARRAY_SIZE(percents); i++) {
		buffer_clear(&number);
		histogram_format_number(&number, histogram_percentile(histogram, percents[i]),
					is_time(self));
		text_printf(&line, STYLE_PLAIN, " %*s", NUMBER_WIDTH, buffer_text(&number));
	}
	buffer_free(&number);
	text_add(&line, STYLE_PLAIN, "  ");
	add_keys(self, group, &line);
	canvas_put(row, 0, &line, index == self->rows.selected ? STYLE_SELECTED : STYLE_PLAIN);
}

/* The most frequent key comes first, and the selection stays on its key. */
static void draw_keys(struct histogram_view *self, struct rect *area)
{
	struct groups *groups = &self->histograms.groups;
	int height = (int)MIN(groups->all.count, (size_t)MAX(area->height / 4, FEWEST_KEY_ROWS));
	struct text title = { 0 };

	groups_sort(groups);
	for (size_t i = 0; i < groups->all.count; i++)
		if (groups->all.items[i] == self->selected)
			self->rows.selected = i;
	text_printf(&title, STYLE_DIM, "%*s %*s %*s %*s %*s  KEY, of %zu", NUMBER_WIDTH, "COUNT",
		    NUMBER_WIDTH, "P50", NUMBER_WIDTH, "P90", NUMBER_WIDTH, "P99", NUMBER_WIDTH,
		    "MAX", groups->all.count);
	canvas_put(rect_take_top(area, 1), 0, &title, STYLE_PLAIN);
	for (size_t end = scroller_fit(&self->rows, groups->all.count, height), i = self->rows.top;
	     i < end; i++)
		draw_row(self, i, rect_take_top(area, 1));
	add_keys(self, groups->all.items[self->rows.selected], &title);
	canvas_rule(rect_take_top(area, 1), 0, &title);
}

static void draw(struct view *view, struct rect area)
{
	struct histogram_view *self = own(view);
	const struct groups *groups = &self->histograms.groups;
	struct document document = { 0 };

	area = rect_inset(area, 1);
	if (self->keys.count && groups->all.count)
		draw_keys(self, &area);
	write_remarks(self, &document);
	if (groups->all.count)
		write_bars(self, groups->all.items[self->rows.selected], area.width, &document);
	document_draw_scrolled(&document, area, &self->bars, false);
	document_free(&document);
}

static void save(struct view *view, struct buffer *out)
{
	struct histogram_view *self = own(view);
	struct document document = { 0 };

	describe(view, document_add(&document));
	write_remarks(self, &document);
	vector_for_each(group, &self->histograms.groups.all) {
		if (self->keys.count)
			add_keys(self, *group, document_add(&document));
		write_bars(self, *group, 80, &document);
	}
	document_format(&document, out);
	document_free(&document);
}

static bool choose_key(struct histogram_view *self, enum action action)
{
	const struct groups *groups = &self->histograms.groups;

	if (!groups->all.count || !scroller_act(&self->rows, action, groups->all.count))
		return false;
	self->selected = self->rows.selected ? groups->all.items[self->rows.selected] : NULL;
	self->bars = (struct scroller){ 0 };
	return true;
}

static bool act(struct view *view, enum action action)
{
	struct histogram_view *self = own(view);
	size_t count = self->series.count;

	if (self->keys.count && action == ACTION_BACK) {
		group_by(view, (const char *[MAX_GROUP_KEYS]){ NULL });
		return true;
	}
	if (self->keys.count && (action == ACTION_UP || action == ACTION_DOWN))
		return choose_key(self, action);
	if (action != ACTION_GROUP && action != ACTION_LEFT && action != ACTION_RIGHT)
		return document_scroll(&self->bars, action, HISTOGRAM_MAX_BARS + 2);
	if (count) {
		self->chosen = (self->chosen + (action == ACTION_LEFT ? count - 1 : 1)) % count;
		view_rescan(view);
	}
	return true;
}

static void add_hints(struct view *view, struct hints *hints)
{
	hints_add(hints, ACTION_GROUP_BY_FIELDS, "By key");
	hints_add(hints, ACTION_GROUP, "Next field");
	if (own(view)->keys.count)
		hints_add(hints, ACTION_BACK, "Whole");
}

const struct view_class probe_histogram_view = {
	.name = "histogram",
	.size = sizeof(struct histogram_view),
	.clear = clear,
	.release = release,
	.needs_names = needs_names,
	.add = add,
	.draw = draw,
	.describe = describe,
	.add_hints = add_hints,
	.act = act,
	.group_by = group_by,
	.save = save,
};
