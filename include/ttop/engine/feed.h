/*
 * Hands the store's events to sinks, in order and with their final names, on a thread of its own.
 * It also decides when enough has been captured.
 */
#pragma once

#include <ttop/event/filter.h>
#include <ttop/event/sink.h>

#define FEED_MAX_SINKS 4

/* All of it is borrowed, and optional. */
struct feed_options {
	struct sink *sinks[FEED_MAX_SINKS];
	struct filter *filter;
	bool filter_only_counts; /* it chooses what @max_events counts, but the sinks get all */
	bool filters_lost_rows;	 /* for a sink that adds them to the events that match */
	bool is_unwatched;	 /* its output may lag a little, which saves wake-ups */
	struct filter *stop_on;
	uint64_t max_events;
};

struct engine;
struct feed;

/* From now on the store keeps events for it. */
struct feed *feed_alloc(struct engine *engine, const struct feed_options *options);
/* Once the engine has started. */
void feed_start(struct feed *feed);
/* Once the engine has stopped: writes what is left. @filtered_elsewhere goes into the totals. */
void feed_finish(struct feed *feed, uint64_t filtered_elsewhere);
/* Readable when it has finished, or a sink has failed. */
int feed_done_fd(const struct feed *feed);
/* Waits for that. Fails if a sink did. */
int feed_free(struct feed *feed, struct error *err);
