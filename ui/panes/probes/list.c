/* Every dynamic event on the machine: a few rows above the hits, or a view of its own. */
#include "probes.h"

size_t probe_list_count(const struct probes_pane *self)
{
	return self->overview ? self->overview->rows.count : 0;
}

const struct probe_row *probe_list_selected(const struct probes_pane *self)
{
	size_t index = self->scroller.selected;

	return index < probe_list_count(self) ? &self->overview->rows.items[index] : NULL;
}

void probe_list_update(struct probes_pane *self, struct probe_overview *overview)
{
	const struct probe_row *selected = probe_list_selected(self);
	size_t count = overview->rows.count;

	self->scroller.selected = MIN(self->scroller.selected, count ? count - 1 : 0);
	for (size_t i = 0; i < count; i++) {
		const struct probe_row *row = &overview->rows.items[i];

		if (self->wanted_label ? !strcmp(row->label, self->wanted_label) :
					 selected && !strcmp(row->key, selected->key)) {
			self->scroller.selected = i;
			break;
		}
	}
	free(self->wanted_label);
	self->wanted_label = NULL;
	shared_put(self->overview);
	self->overview = overview;
}

static void add_state(struct text *cell, const struct probe_row *row)
{
	static const char *const names[] = { "-", "off", "on", "costly" };
	static const enum style styles[] = { STYLE_DIM, STYLE_DIM, STYLE_GOOD, STYLE_ERROR };

	text_add(cell, styles[row->state], names[row->state]);
}

static const char *owner_name(const struct probe_row *row)
{
	if (row->owner == PROBE_OURS)
		return row->kept ? "kept" : "ttop";
	return row->owner == PROBE_FOREIGN ? "other" : "other ttop";
}

static void add_row(struct table *table, const struct probe_row *row, bool selected)
{
	struct text *cells = table_add_row(table, selected)->cells;

	add_state(&cells[0], row);
	text_add_outside(&cells[1], STYLE_NAME, row->label);
	text_add(&cells[2], STYLE_PLAIN, row->timed ? "timed" : probe_kind_name(row->kind));
	text_add(&cells[3], row->owner == PROBE_OURS ? STYLE_PLAIN : STYLE_DIM, owner_name(row));
	if (row->counted) {
		text_add_count(&cells[4], STYLE_PLAIN, (double)row->hits);
		text_add_count(&cells[5], row->misses ? STYLE_ERROR : STYLE_DIM,
			       (double)row->misses);
		text_add_count(&cells[6], STYLE_PLAIN, row->rate);
		text_printf(&cells[7],
			    2 * row->cost_percent > PROBE_BUDGET_PERCENT ? STYLE_WARNING :
									   STYLE_PLAIN,
			    "%.1f%%", row->cost_percent);
	}
	text_add(&cells[8], STYLE_DIM, row->text);
}

static void fill_table(struct probes_pane *self, size_t first, size_t end)
{
	static const struct column columns[] = {
		{ "ON", 3, 6 },
		{ "PROBE", 12, 40, .cut_start = true },
		{ "KIND", 6, 10 },
		{ "BY", 4, 10, .drop_rank = 2 },
		{ "HITS", 4, 6, .align_right = true },
		{ "MISSES", 6, 6, .align_right = true },
		{ "RATE", 4, 6, .align_right = true, .drop_rank = 1 },
		{ "COST", 4, 6, .align_right = true, .drop_rank = 1 },
		{ "DEFINITION", 10, 0, .cut_start = true, .drop_rank = 3 },
	};

	table_begin(&self->table);
	for (size_t i = 0; i < ARRAY_SIZE(columns); i++)
		table_add_column(&self->table, &columns[i]);
	for (size_t i = first; i < end; i++)
		add_row(&self->table, &self->overview->rows.items[i], i == self->scroller.selected);
}

void probe_list_draw(struct probes_pane *self, struct rect area)
{
	size_t end = scroller_fit(&self->scroller, probe_list_count(self), area.height - 1);

	fill_table(self, self->scroller.top, end);
	table_draw(&self->table, area);
}

static void draw(struct view *view, struct rect area)
{
	struct probes_pane *self = probes_pane_of(view->pane);

	self->table.highlight = screen_search(view->pane->screen);
	probe_list_draw(self, area);
	self->table.highlight = NULL;
}

static bool act(struct view *view, enum action action)
{
	struct probes_pane *self = probes_pane_of(view->pane);
	const struct probe_row *row = probe_list_selected(self);

	if (action == ACTION_OPEN && row)
		probes_pane_ask(self, PROBE_INSPECT, row->key, NULL);
	return action == ACTION_OPEN || table_act(&self->table, action) ||
	       scroller_act(&self->scroller, action, probe_list_count(self));
}

static void add_hints(struct view *view, struct hints *hints)
{
	hints_add(hints, ACTION_OPEN, NULL);
	hints_add(hints, ACTION_KEEP, NULL);
	hints_add(hints, ACTION_SAVE_PROBES, NULL);
	hints_add(hints, ACTION_LOAD_PROBES, NULL);
}

static void click(struct view *view, int x, int y)
{
	struct probes_pane *self = probes_pane_of(view->pane);

	scroller_click(&self->scroller, y - 1, probe_list_count(self));
}

static bool row_matches(void *context, size_t index)
{
	const struct probes_pane *self = context;
	const struct probe_row *row = &self->overview->rows.items[index];
	const char *wanted = self->table.highlight;

	return strcasestr(row->label, wanted) || strcasestr(row->text, wanted) ||
	       strcasestr(probe_kind_name(row->kind), wanted);
}

static bool find(struct view *view, const char *text, int direction)
{
	struct probes_pane *self = probes_pane_of(view->pane);
	bool found;

	self->table.highlight = text;
	found = scroller_find(&self->scroller, probe_list_count(self), direction, row_matches,
			      self);
	self->table.highlight = NULL;
	return found;
}

static void save(struct view *view, struct buffer *out)
{
	struct probes_pane *self = probes_pane_of(view->pane);

	fill_table(self, 0, probe_list_count(self));
	table_format(&self->table, out);
}

const struct view_class probe_list_view = {
	.name = "probes",
	.size = sizeof(struct view),
	.always_draws = true,
	.draw = draw,
	.add_hints = add_hints,
	.act = act,
	.click = click,
	.find = find,
	.save = save,
};
