/*
 * The history: one log of events for each source, within a memory budget. Capture appends. Readers
 * hold references to chunks, so eviction never frees an event that they use.
 */
#pragma once

#include <ttop/base/vector.h>
#include <ttop/event/source_class.h>
#include <ttop/event/trace_info.h>

#define CHUNK_EVENTS 1024

struct store;

struct chunk {
	struct shared shared;
	const struct event *events[CHUNK_EVENTS];
};

struct store *store_alloc(size_t budget_bytes);
void store_free(struct store *store);
/* For a run without a screen: events go as soon as every cursor has read them. */
void store_forget_when_read(struct store *store);

/* The writing side runs in capture. */

/* False while a cursor is so far behind that the budget is spent on unread events. */
bool store_has_room(struct store *store);
/* Whether an event is the first with @stack, and a share beyond the budget has room for it. */
bool store_has_reserve_for(const struct store *store, const struct stack *stack);
void store_append(struct store *store, const struct event *head, const struct value *values,
		  size_t count);
/* Lets readers see what was appended. */
void store_publish(struct store *store);

/* Since the start, evicted events included; "filtered" is left at 0. Any thread. */
struct totals store_totals(struct store *store, enum source_id source);

/* One reader's snapshot of a source's log. Events are numbered from 0 at the start of the run. */
struct history {
	uint64_t first, end; /* the events that it holds */
	VECTOR(struct chunk *) chunks;
};

/* Catches up with the store: gains new events, and lets go of evicted ones. */
void history_refresh(struct history *history, struct store *store, enum source_id source);
struct history history_copy(const struct history *history);
void history_release(struct history *history);

static inline const struct event *history_at(const struct history *history, uint64_t number)
{
	return history->chunks.items[(number - history->first) / CHUNK_EVENTS]
		->events[number % CHUNK_EVENTS];
}

/* Whether @event, of the same source, is older than all that it holds. */
static inline bool history_has_passed(const struct history *history, const struct event *event)
{
	return history->first && history->first < history->end &&
	       event->time_ns < history_at(history, history->first)->time_ns;
}

/* The number of the first event at or after @time_ns. */
uint64_t history_find_time(const struct history *history, uint64_t time_ns);

/* The earliest of the events numbered @next in each history, which it moves on; NULL at the end. */
const struct event *history_merge_next(const struct history *histories, uint64_t *next);

/* Copies of the source's latest EVENT_FATAL events, oldest first. Free each with event_free(). */
struct event_copies {
	VECTOR_FIELDS(struct event *);
};

void store_copy_fatal(struct store *store, enum source_id source, struct event_copies *out);
/* How many there have been. */
uint64_t store_fatal_count(struct store *store, enum source_id source);
void event_copies_free(struct event_copies *copies);

struct event_list {
	VECTOR_FIELDS(const struct event *);
};

/*
 * Lists the events of each source's history in order, and among them the EVENT_FATAL ones that
 * were evicted. @fatal, empty at first, holds those.
 */
void store_list_history(struct store *store, const struct history *histories,
			struct event_copies *fatal, struct event_list *list);

/* Adds an event, or a gap, to @totals. */
void totals_count(struct totals *totals, const struct event *event);

/* Reads every event of all sources once, in order. The store keeps what it has not read. */
struct cursor;

struct cursor *cursor_alloc(struct store *store);
void cursor_free(struct cursor *cursor);
/* NULL when it has caught up. The event is valid until the next call. */
const struct event *cursor_next(struct cursor *cursor);
