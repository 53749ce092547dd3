#include <ttop/base/units.h>

#include "pane_private.h"

/* Small, since an event with a new callchain can cost a tree as much time as a hundred others. */
#define EVENTS_PER_CLOCK_CHECK 64
#define PREFETCH_DISTANCE 8
#define MARKS_PER_CLOCK_CHECK 8192
/* A path search counts as failed if it has not found its file within this time. */
#define SEARCH_PATIENCE_NS (200 * NS_PER_MS)

static size_t view_count(const struct pane *pane)
{
	size_t count = 1;

	while (count < MAX_VIEWS && pane->view_classes[count])
		count++;
	return count;
}

const struct grouping *pane_groupings(const struct pane_class *class)
{
	static const struct grouping plain[] = {
		{ "call site",
		  { COLUMN_COMM, { { "NAME", 4, 32 }, "name", STYLE_NAME }, COLUMN_CALLER } },
		{ NULL },
	};

	return class->groupings ? class->groupings : plain;
}

static struct view *view_alloc(struct pane *pane, const struct view_class *class)
{
	struct view *view = xcalloc(1, class->size);

	view->class = class;
	view->pane = pane;
	view->caught_up = class->counts_from_start;
	if (class->init)
		class->init(view);
	return view;
}

static void set_frozen(struct view *view, bool frozen)
{
	if (!view || view->frozen == frozen)
		return;
	view->frozen = frozen;
	view->class->freeze(view, frozen);
}

static void view_free(struct view *view)
{
	if (!view)
		return;
	set_frozen(view, false);
	if (view->class->clear)
		view->class->clear(view);
	if (view->class->release)
		view->class->release(view);
	free(view->title);
	free(view);
}

void view_rescan(struct view *view)
{
	if (!view)
		return;
	set_frozen(view, false);
	if (view->class->clear)
		view->class->clear(view);
	view->scanned = view->accepted = view->missed = view->noise = 0;
	view->has_gaps = view->caught_up = false;
}

bool pane_is_recorded(const struct pane *pane)
{
	return engine_status(pane->engine).recorded;
}

struct view *pane_view(struct pane *pane)
{
	struct view **view = &pane->views[pane->view_index];

	if (pane->drilled.count)
		return pane->drilled.items[pane->drilled.count - 1];
	if (!*view)
		*view = view_alloc(pane, pane->view_classes[pane->view_index]);
	return *view;
}

struct pane *pane_alloc(struct screen *screen, struct engine *engine,
			const struct pane_entry *entry, const struct view_class *const *usual_views)
{
	const struct pane_class *class = entry->class;
	struct pane *pane = xcalloc(1, class->size);

	pane->class = class;
	pane->entry = entry;
	pane->screen = screen;
	pane->engine = engine;
	pane->source = engine_source(engine, entry->source);
	pane->status = engine_source_status(engine, entry->source);
	pane->view_classes = class->views[0] ? class->views : usual_views;
	pane->sum = class->divides_time ? xstrdup("duration_ns") : NULL;
	if (class->init)
		class->init(pane);
	for (size_t i = 0; i < view_count(pane); i++)
		if (pane->view_classes[i]->counts_from_start && !pane->views[i])
			pane->views[i] = view_alloc(pane, pane->view_classes[i]);
	return pane;
}

bool pane_drill_up(struct pane *pane)
{
	if (!pane->drilled.count)
		return false;
	view_free(pane->drilled.items[--pane->drilled.count]);
	return true;
}

void pane_free(struct pane *pane)
{
	if (!pane)
		return;
	while (pane_drill_up(pane))
		;
	for (size_t i = 0; i < MAX_VIEWS; i++)
		view_free(pane->views[i]);
	if (pane->class->release)
		pane->class->release(pane);
	vector_free(&pane->drilled);
	history_release(&pane->history);
	history_release(&pane->unfrozen);
	searches_free(&pane->searches);
	filter_free(pane->filter);
	free(pane->filter_text);
	free(pane->sum);
	free(pane);
}

struct view *pane_push_view(struct pane *pane, const struct view_class *class)
{
	struct view *view = view_alloc(pane, class);

	vector_push(&pane->drilled, view);
	return view;
}

static void show_view(struct pane *pane, size_t index)
{
	while (pane_drill_up(pane))
		;
	pane->view_index = index;
}

void pane_cycle_view(struct pane *pane, int step)
{
	show_view(pane, (pane->view_index + view_count(pane) + step) % view_count(pane));
}

void pane_show_view(struct pane *pane, const struct view_class *class)
{
	for (size_t i = 0; i < view_count(pane); i++)
		if (pane->view_classes[i] == class)
			show_view(pane, i);
}

const struct event *pane_selected_event(struct pane *pane)
{
	struct view *view = pane_view(pane);

	return view->class->selected ? view->class->selected(view) : NULL;
}

void pane_rescan(struct pane *pane)
{
	for (size_t i = 0; i < MAX_VIEWS; i++)
		view_rescan(pane->views[i]);
	vector_for_each(view, &pane->drilled)
		view_rescan(*view);
}

void pane_take_new_names(struct pane *pane)
{
	struct error ignored;
	size_t column;

	/* A row that was drilled into may be none any more, and a filter remembers its answers. */
	while (pane_drill_up(pane))
		;
	if (pane->filter) {
		filter_free(pane->filter);
		pane->filter = filter_parse(pane->filter_text, &column, &ignored);
	}
	pane_rescan(pane);
}

int pane_set_filter(struct pane *pane, const char *text, size_t *column, struct error *err)
{
	struct filter *filter = NULL;

	if (text && !text[strspn(text, " ")])
		text = NULL;
	if (!strcmp(text ? text : "", pane->filter_text ? pane->filter_text : ""))
		return 0;
	if (text && !(filter = filter_parse(text, column, err)))
		return -1;

	char *copy = text ? xstrdup(text) : NULL;

	filter_free(pane->filter);
	free(pane->filter_text);
	pane->filter = filter;
	pane->filter_text = copy;
	pane_rescan(pane);
	return 0;
}

bool pane_shows_time(const struct pane *pane)
{
	return pane->class->divides_time && pane->sum && field_is_time(pane->sum);
}

void pane_set_sum(struct pane *pane, const char *field)
{
	char *borrowed_by_views = pane->sum;

	pane->sum = field ? xstrdup(field) : NULL;
	for (size_t i = 0; i < MAX_VIEWS; i++)
		if (pane->views[i] && pane->views[i]->class->adds_up)
			view_rescan(pane->views[i]);
	free(borrowed_by_views);
}

void pane_set_paused(struct pane *pane, bool paused)
{
	pane->paused = paused;
	pane->delivered_at_pause = pane->status.totals.delivered;
	history_release(&pane->unfrozen);
	for (size_t i = 0; i < MAX_VIEWS; i++)
		set_frozen(pane->views[i], false);
}

/* A drill-down would be empty for a long wait that has not ended. */
static bool takes_quiet(const struct view *view, const struct event *event)
{
	if (!(event->flags & EVENT_INTERIM))
		return event->flags & EVENT_LOST_ROWS && view->class->adds_up;
	return pane_shows_time(view->pane) &&
	       (view->class->adds_up ||
		(view->scope.holds && event_role(event, ROLE_DURATION).as.number >= NS_PER_S));
}

/* Whoever narrows the stream gets all that was asked for. */
static bool skips_noise(const struct view *view)
{
	const struct pane *pane = view->pane;

	return view->class->skips_noise && pane->class->is_noise && !view->scope.holds &&
	       !pane->filter && !pane->missing_only;
}

static bool is_noise(struct view *view, const struct event *event, uint64_t number)
{
	return skips_noise(view) && !(event->flags & (EVENT_QUIET | EVENT_GAP)) &&
	       view->pane->class->is_noise(view->pane, event,
					   searches_place(&view->pane->searches, number));
}

/* Whether the event would be noise if its search ended well, which it still may. */
static bool awaits_search(struct view *view, const struct event *event, uint64_t number)
{
	struct pane *pane = view->pane;

	if (!skips_noise(view) || pane->paused)
		return false;

	struct search_place place = searches_place(&pane->searches, number);

	if (!place.is_member || place.is_found || pane->class->is_noise(pane, event, place))
		return false;
	place.is_found = true;
	if (!pane->class->is_noise(pane, event, place))
		return false;
	if (pane->searches.end < pane->history.end && pane->searches.end - number < UINT16_MAX)
		return true;
	return event->time_ns >= pane->decided_ns;
}

bool view_accepts(struct view *view, const struct event *event, uint64_t number)
{
	struct pane *pane = view->pane;

	if (event->flags & (EVENT_QUIET | EVENT_GAP) && !takes_quiet(view, event))
		return event->flags & EVENT_GAP && !view->scope.unfolded;
	if (pane->missing_only) {
		struct search_place place = searches_place(&pane->searches, number);

		if (!place.is_try || place.is_found)
			return false;
	}
	return (!pane->class->accepts || pane->class->accepts(pane, event)) &&
	       (!view->scope.holds || view->scope.holds(&view->scope, event, number)) &&
	       filter_matches(pane->filter, event) && !is_noise(view, event, number);
}

static bool needs_names(struct view *view)
{
	return view && ((view->class->needs_names && view->class->needs_names(view)) ||
			filter_needs_names(view->pane->filter) || needs_names(view->scope.parent));
}

static uint64_t scan_limit(struct pane *pane)
{
	if (!pane->missing_only || pane->paused)
		return pane->searches.end;
	return MIN(pane->searches.end, history_find_time(&pane->history, pane->decided_ns));
}

/* Distinct subjects lie all over memory, and waiting for each would be most of a filter's time. */
static void prefetch_subject(const struct event *event)
{
	struct value subject = event_role(event, ROLE_SUBJECT);

	if (value_is_string(subject))
		__builtin_prefetch(subject.as.string);
}

/* Returns whether time ran out. */
static bool scan_history(struct view *view, const struct history *history, uint64_t limit,
			 uint64_t deadline_ns)
{
	bool waits_for_names = needs_names(view), late = false;

	if (view->caught_up && view->scanned < history->first)
		view->missed += history->first - view->scanned;
	view->scanned = MAX(view->scanned, history->first);
	view->awaits_names = false;
	while (view->scanned < limit && !late) {
		const struct event *event = history_at(history, view->scanned);

		if (view->scanned + PREFETCH_DISTANCE < limit)
			prefetch_subject(history_at(history, view->scanned + PREFETCH_DISTANCE));
		if (waits_for_names && !stack_is_named(event->stack)) {
			view->awaits_names = true;
			break;
		}
		if (awaits_search(view, event, view->scanned))
			break;
		if (is_noise(view, event, view->scanned)) {
			view->noise++;
		} else if (view_accepts(view, event, view->scanned)) {
			view->accepted += !(event->flags & EVENT_GAP);
			view->has_gaps |= event->flags & EVENT_GAP;
			if (view->class->add)
				view->class->add(view, event, view->scanned);
		}
		late = ++view->scanned % EVENTS_PER_CLOCK_CHECK == 0 &&
		       monotonic_ns() > deadline_ns;
	}
	if (view->class->settle)
		view->class->settle(view);
	view->caught_up |= view->scanned >= limit;
	return late;
}

static bool scan(struct view *view, uint64_t limit, uint64_t deadline_ns)
{
	struct pane *pane = view->pane;
	bool late = scan_history(view, &pane->history, limit, deadline_ns);

	/* "Never found" needs path searches, which are tracked only in the frozen history. */
	if (!pane->paused || !view->class->freeze || pane->missing_only ||
	    view->scanned < pane->history.end)
		return late;
	set_frozen(view, true);
	return scan_history(view, &pane->unfrozen, pane->unfrozen.end, deadline_ns);
}

static void update_rate(struct pane *pane)
{
	uint64_t now_ns = monotonic_ns(), elapsed_ns = now_ns - pane->rate_since_ns;
	uint64_t count = pane->status.totals.delivered + pane->status.totals.lost;

	if (elapsed_ns < NS_PER_S)
		return;
	if (pane->rate_since_ns)
		pane->rate = (double)(count - pane->rate_since_count) * 1e9 / (double)elapsed_ns;
	pane->rate_since_ns = now_ns;
	pane->rate_since_count = count;
}

bool pane_tick(struct pane *pane, uint64_t deadline_ns)
{
	pane->status = engine_source_status(pane->engine, pane->entry->source);
	update_rate(pane);
	/* Read before the history, which then has all events up to that time. */
	pane->decided_ns = engine_complete_time(pane->engine);
	pane->decided_ns -= MIN(pane->decided_ns, SEARCH_PATIENCE_NS);
	history_refresh(pane->paused ? &pane->unfrozen : &pane->history, engine_store(pane->engine),
			pane->entry->source);
	if (!pane->paused)
		pane->now_ns = engine_time(pane->engine);
	if (pane->class->tick)
		pane->class->tick(pane);
	do
		searches_update(&pane->searches, &pane->history, MARKS_PER_CLOCK_CHECK);
	while (pane->searches.end < pane->history.end && monotonic_ns() < deadline_ns);

	struct view *shown = pane_view(pane);
	uint64_t limit = scan_limit(pane);
	bool busy = scan(shown, limit, deadline_ns) || pane->searches.end < pane->history.end;

	for (size_t i = 0; i < MAX_VIEWS; i++)
		if (pane->views[i] && pane->views[i] != shown)
			busy |= scan(pane->views[i], limit, deadline_ns);
	vector_for_each(view, &pane->drilled)
		if (*view != shown)
			busy |= scan(*view, limit, deadline_ns);
	return busy;
}

int pane_progress(struct pane *pane)
{
	const struct history *history = &pane->history;
	uint64_t scanned = MAX(pane_view(pane)->scanned, history->first);

	if (scanned >= history->end)
		return 100;
	return (int)((scanned - history->first) * 100 / (history->end - history->first));
}

void pane_describe(struct pane *pane, struct text *line)
{
	struct view *view = pane_view(pane);

	text_separate(line);
	text_add(line, STYLE_TITLE, view->title ? view->title : view->class->name);
	if (view->class->describe)
		view->class->describe(view, line);
	if (pane->sum && view->class->adds_up && !pane_shows_time(pane)) {
		text_add(line, STYLE_PLAIN, ", sum of ");
		text_add_outside(line, STYLE_PLAIN, pane->sum);
	}
	if (view->missed && view->class->adds_up) {
		text_add(line, STYLE_WARNING, ", missed ");
		text_add_count(line, STYLE_WARNING, (double)view->missed);
	}
	if (pane->missing_only) {
		text_separate(line);
		text_add(line, STYLE_WARNING, "never found (m)");
	}
	if (pane->class->describe_state)
		pane->class->describe_state(pane, line);
}
