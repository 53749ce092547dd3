#include "ranking.h"

#include <ttop/base/hash.h>
#include <ttop/base/units.h>

#define SHOWN_FINDINGS 50
#define RANKING_INTERVAL_NS (NS_PER_S / 2)
#define EVENTS_PER_CLOCK_CHECK 64

void ranking_restart(struct ranking *ranking)
{
	findings_free(ranking->findings);
	ranking->findings = NULL;
}

void ranking_free(struct ranking *ranking)
{
	ranking_restart(ranking);
	finding_list_free(&ranking->list);
	for (enum source_id id = 0; id < SOURCE_COUNT; id++)
		history_release(&ranking->histories[id]);
}

static void follow_target(struct pane *pane)
{
	struct ranking *ranking = ranking_of(pane);
	/* Read first, so that it is earlier than any change that this look misses. */
	uint64_t now_ns = engine_time(pane->engine);
	struct trace_info info = engine_info(pane->engine);
	struct engine_status status = engine_status(pane->engine);
	uint64_t target_hash = hash_text(info.target);

	if (ranking->checked_ns && !status.recorded &&
	    (target_hash != ranking->target_hash ||
	     status.command_starts != ranking->command_starts)) {
		ranking->since_ns = ranking->checked_ns + 1;
		ranking_restart(ranking);
	}
	ranking->checked_ns = now_ns;
	ranking->target_hash = target_hash;
	ranking->command_starts = status.command_starts;
}

static void refresh(struct pane *pane)
{
	struct ranking *ranking = ranking_of(pane);
	bool starts = !ranking->findings;

	if (starts) {
		ranking->findings = findings_alloc();
		ranking->is_stale = true;
		ranking->due_ns = 0;
	}
	for (enum source_id id = 0; id < SOURCE_COUNT; id++) {
		struct history *history = &ranking->histories[id];
		uint64_t *next = &ranking->next[id];

		history_refresh(history, engine_store(pane->engine), id);
		if (starts)
			*next = ranking->since_ns ? history_find_time(history, ranking->since_ns) :
						    0;
		if (*next >= history->first)
			continue;
		findings_add_lost(ranking->findings, history->first - *next);
		*next = history->first;
	}
}

/* Returns whether time ran out. */
static bool read_events(struct pane *pane, uint64_t deadline_ns)
{
	struct ranking *ranking = ranking_of(pane);
	bool needs_names = filter_needs_names(pane->filter);
	const struct event *event;

	for (unsigned int count = 1;
	     (event = history_merge_next(ranking->histories, ranking->next)); count++) {
		if (needs_names && !stack_is_named(event->stack)) {
			ranking->next[event->type->source->id]--;
			return false;
		}
		if (event->flags & (EVENT_QUIET | EVENT_GAP) || filter_matches(pane->filter, event))
			findings_add(ranking->findings, event);
		ranking->is_stale = true;
		if (count % EVENTS_PER_CLOCK_CHECK == 0 && monotonic_ns() > deadline_ns)
			return true;
	}
	return false;
}

/* A sentence may name a function, so it is made again once the names have come. */
static bool awaits_names(const struct finding_list *list)
{
	vector_for_each(finding, list) {
		if (!stack_is_named(finding->event->stack))
			return true;
		vector_for_each(other, &finding->others)
			if (!stack_is_named((*other)->stack))
				return true;
	}
	return false;
}

bool ranking_catch_up(struct pane *pane, uint64_t deadline_ns)
{
	struct ranking *ranking = ranking_of(pane);

	follow_target(pane);
	refresh(pane);

	bool is_behind = read_events(pane, deadline_ns);

	if (!ranking->is_stale || pane->paused || screen_current_pane(pane->screen)->paused ||
	    monotonic_ns() < ranking->due_ns)
		return is_behind;
	finding_list_free(&ranking->list);
	ranking->list = findings_rank(ranking->findings, SHOWN_FINDINGS);
	ranking->is_stale = awaits_names(&ranking->list);
	ranking->due_ns = monotonic_ns() + RANKING_INTERVAL_NS;
	screen_invalidate(pane->screen);
	return is_behind;
}
