/* Each process and its mappings, with a strip that shows where in each the faults landed. */
#include <inttypes.h>
#include <sys/mman.h>
#include <ttop/base/file.h>
#include <ttop/base/units.h>

#include "details.h"
#include "faults_pane.h"
#include "regions.h"

#define RECENT_MS 1000
#define RESIDENT_INTERVAL_NS (500 * NS_PER_MS)
#define NARROWEST_STRIP 32
/* What the other columns take, roughly. */
#define OTHER_COLUMNS_WIDTH 72
#define WHOLE_PROCESS SIZE_MAX

struct map_row {
	struct process_regions *process;
	size_t region;
	pid_t pid; /* this and the address keep the selection when rows move */
	uint64_t address;
};

struct address_map {
	struct view view;
	struct regions regions;
	VECTOR(struct map_row) rows;
	struct scroller scroller;
	struct table table;
	struct {
		pid_t pid;
		struct region region; /* without a name for the whole process */
	} drilled;
};

static struct address_map *map_of(struct view *view)
{
	return container_of(view, struct address_map, view);
}

static const struct region *region_of(const struct map_row *row)
{
	return row->region == WHOLE_PROCESS ? NULL : &row->process->regions.items[row->region];
}

static void clear(struct view *view)
{
	regions_free(&map_of(view)->regions);
	vector_free(&map_of(view)->rows);
}

static void release(struct view *view)
{
	table_free(&map_of(view)->table);
	shared_put(map_of(view)->drilled.region.name);
}

static void add(struct view *view, const struct event *event, uint64_t number)
{
	regions_add(&map_of(view)->regions, event);
}

static int busiest_first(const void *left, const void *right)
{
	const struct process_regions *a = *(void *const *)left, *b = *(void *const *)right;

	return COMPARE(fault_counts_total(&b->counts), fault_counts_total(&a->counts)) ?:
		       COMPARE(a->task->pid, b->task->pid);
}

static void settle(struct view *view)
{
	struct address_map *map = map_of(view);
	size_t selected = map->scroller.selected;
	struct map_row kept = selected && selected < map->rows.count ?
				      map->rows.items[selected] :
				      (struct map_row){ .pid = -1 };

	vector_sort(&map->regions.processes, busiest_first);
	map->rows.count = 0;
	vector_for_each(item, &map->regions.processes) {
		struct process_regions *process = *item;
		pid_t pid = process->task->pid;

		if (pid == kept.pid)
			map->scroller.selected = map->rows.count;
		vector_push(&map->rows, (struct map_row){ process, WHOLE_PROCESS, pid });
		for (size_t i = 0; i < process->regions.count; i++) {
			uint64_t start = process->regions.items[i].start;

			if (pid == kept.pid && kept.region != WHOLE_PROCESS &&
			    start <= kept.address)
				map->scroller.selected = map->rows.count;
			vector_push(&map->rows, (struct map_row){ process, i, pid, start });
		}
	}
}

static void add_strip(struct text *out, const struct region *region, size_t width, uint64_t now_ns)
{
	static const char *const shades[] = { "\u00b7", "\u2591", "\u2592", "\u2593", "\u2588" };
	static const char *const plain[] = { ".", "-", "+", "*", "#" };
	uint64_t most = 1;

	for (size_t i = 0; i < width; i++)
		most = MAX(most, region_part(region, i, width).count);
	for (size_t i = 0; i < width; i++) {
		struct bucket part = region_part(region, i, width);
		size_t level = (part.count * (ARRAY_SIZE(shades) - 1) + most - 1) / most;
		bool recent = (uint32_t)(now_ns / NS_PER_MS) - part.latest_ms < RECENT_MS;
		enum style style = recent ? STYLE_WARNING : STYLE_NAME;

		text_add(out, level ? style : STYLE_DIM,
			 (charset_has_glyphs() ? shades : plain)[level]);
	}
}

/* The size changes without a fault when memory is freed. */
static void refresh_resident_size(const struct pane *pane, struct process_regions *process)
{
	if (pane->paused || pane->status.state != SOURCE_RUNNING || !process->resident ||
	    pane->now_ns < process->resident_read_ns + RESIDENT_INTERVAL_NS ||
	    pane_is_recorded(pane))
		return;
	process->resident_read_ns = pane->now_ns;
	process->resident = faults_resident_size(process->task->pid) ?: process->resident;
}

static void fill_process(struct text *cells, const struct process_regions *process)
{
	text_add_outside(&cells[0], STYLE_STRONG, process->task->comm);
	text_printf(&cells[0], STYLE_STRONG, "/%d", process->task->pid);
	text_add(&cells[6], STYLE_DIM, process->resident ? "resident " : "resident size unknown");
	add_resident_size(&cells[6], process->resident,
			  (int64_t)(process->resident - process->resident_baseline));
}

static void fill_region(struct text *cells, const struct region *region)
{
	struct buffer size = { 0 };

	text_add(&cells[0], STYLE_PLAIN, " ");
	text_add_outside(&cells[0], region->end ? STYLE_PLAIN : STYLE_ERROR,
			 path_basename(region->name->text));
	if (!region->end)
		return;
	text_printf(&cells[1], STYLE_DIM, "%" PRIx64, region->start);
	text_printf(&cells[2], STYLE_DIM, "%c%c%c", region->protection & PROT_READ ? 'r' : '-',
		    region->protection & PROT_WRITE ? 'w' : '-',
		    region->protection & PROT_EXEC ? 'x' : '-');
	format_size(&size, region->end - region->start);
	text_take(&cells[3], STYLE_PLAIN, &size);
}

static void fill_table(struct address_map *map, struct table *table, size_t first, size_t end,
		       int strip)
{
	const struct column columns[] = {
		{ "MAPPING", 10, 28 },
		{ "START", 12, 16, .align_right = true, .drop_rank = 2 },
		{ "", 3, 3, .drop_rank = 1 },
		{ "SIZE", 4, 10, .align_right = true },
		{ "MINOR", 5, 7, .align_right = true },
		{ "MAJOR", 5, 7, .align_right = true },
		{ "FAULTS, START TO END", strip, 0 },
	};

	table_begin(table);
	for (size_t i = 0; i < ARRAY_SIZE(columns); i++)
		table_add_column(table, &columns[i]);
	for (const struct map_row *row = map->rows.items + first; first < end; first++, row++) {
		const struct region *region = region_of(row);
		const struct fault_counts *counts =
			region ? &region->counts : &row->process->counts;
		struct text *cells = table_add_row(table, first == map->scroller.selected)->cells;

		text_add_count(&cells[4], STYLE_PLAIN, (double)counts->minor);
		text_add_count(&cells[5], counts->major ? STYLE_WARNING : STYLE_DIM,
			       (double)counts->major);
		if (!region) {
			refresh_resident_size(map->view.pane, row->process);
			fill_process(cells, row->process);
			continue;
		}
		fill_region(cells, region);
		if (region->end)
			add_strip(&cells[6], region, (size_t)strip, map->view.pane->now_ns);
		else if (counts->failed)
			text_printf(&cells[6], STYLE_ERROR, "%" PRIu64 " refused", counts->failed);
	}
}

static void draw(struct view *view, struct rect area)
{
	struct address_map *map = map_of(view);
	size_t end = scroller_fit(&map->scroller, map->rows.count, area.height - 1);

	if (!map->rows.count)
		return;
	fill_table(map, &map->table, map->scroller.top, end,
		   CLAMP(area.width - OTHER_COLUMNS_WIDTH, NARROWEST_STRIP, REGION_BUCKETS));
	map->table.highlight = screen_search(view->pane->screen);
	table_draw(&map->table, area);
}

static void save(struct view *view, struct buffer *out)
{
	struct address_map *map = map_of(view);
	struct table table = { 0 };

	if (!map->rows.count)
		return;
	fill_table(map, &table, 0, map->rows.count, REGION_BUCKETS);
	table_format(&table, out);
	table_free(&table);
}

static bool holds(const struct scope *scope, const struct event *event, uint64_t number)
{
	const struct address_map *map = map_of(scope->parent);

	return event->task && event->task->pid == map->drilled.pid &&
	       (!map->drilled.region.name || region_holds(&map->drilled.region, event));
}

static void drill_down(struct address_map *map, const struct map_row *row)
{
	const struct region *region = region_of(row);
	struct text title = { 0 };

	shared_put(map->drilled.region.name);
	map->drilled.pid = row->pid;
	map->drilled.region = region ? *region : (struct region){ 0 };
	shared_get(map->drilled.region.name);
	text_add_outside(&title, STYLE_PLAIN,
			 region ? path_basename(region->name->text) : row->process->task->comm);
	pane_drill_down(map->view.pane, &(struct scope){ holds, &map->view },
			buffer_text(&title.bytes));
	text_free(&title);
}

static bool act(struct view *view, enum action action)
{
	struct address_map *map = map_of(view);

	if (action != ACTION_OPEN || map->scroller.selected >= map->rows.count)
		return scroller_act(&map->scroller, action, map->rows.count) ||
		       table_act(&map->table, action);
	drill_down(map, &map->rows.items[map->scroller.selected]);
	return true;
}

static void click(struct view *view, int x, int y)
{
	scroller_click(&map_of(view)->scroller, y - 1, map_of(view)->rows.count);
}

struct row_search {
	const struct address_map *map;
	const char *text;
};

static bool row_matches(void *context, size_t index)
{
	const struct row_search *search = context;
	const struct map_row *row = &search->map->rows.items[index];

	return strcasestr(region_of(row) ? region_of(row)->name->text : row->process->task->comm,
			  search->text);
}

static bool find(struct view *view, const char *text, int direction)
{
	struct address_map *map = map_of(view);

	return scroller_find(&map->scroller, map->rows.count, direction, row_matches,
			     &(struct row_search){ map, text });
}

static void format_like(struct view *view, struct buffer *filter)
{
	struct address_map *map = map_of(view);
	const struct map_row *row;

	if (map->scroller.selected >= map->rows.count)
		return;
	row = &map->rows.items[map->scroller.selected];
	if (region_of(row))
		filter_format_term(filter, "mapping", region_of(row)->name->text,
				   region_of(row)->name->length);
	else
		buffer_printf(filter, "pid=%d", row->pid);
}

static void add_hints(struct view *view, struct hints *hints)
{
	hints_add(hints, ACTION_OPEN, "Faults");
}

const struct view_class address_map_view = {
	.name = "address map",
	.size = sizeof(struct address_map),
	.clear = clear,
	.release = release,
	.add = add,
	.settle = settle,
	.draw = draw,
	.add_hints = add_hints,
	.act = act,
	.click = click,
	.find = find,
	.format_like = format_like,
	.save = save,
};
