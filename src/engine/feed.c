#include <poll.h>
#include <sys/eventfd.h>
#include <ttop/base/units.h>
#include <ttop/engine/control.h>
#include <ttop/engine/feed.h>
#include <ttop/engine/notices.h>
#include <ttop/engine/options.h>
#include <ttop/engine/status.h>
#include <unistd.h>

#include "engine_private.h"

#define FLUSH_INTERVAL_NS (NS_PER_S / 4)
#define IDLE_FLUSH_INTERVAL_NS NS_PER_S
/* A trickle that nobody watches is written in batches, as a wake-up costs as much as 50 events. */
#define TRICKLE_EVENTS 2048
#define TRICKLE_PAUSE_MS 100
#define SMALLEST_HISTORY_FOR_PAUSES (64 * MIB)
#define EVENTS_PER_CLOCK_CHECK 256

struct feed {
	struct engine *engine;
	struct feed_options options;
	struct cursor *cursor;
	pthread_t thread;
	bool started;
	int done_fd, finish_fd;
	atomic_bool finishing;
	uint64_t filtered_elsewhere;

	struct totals totals;
	uint64_t counted, changes, next_flush_ns;
	uint64_t unflushed;
	bool enough;
	int result;
	struct error err;
};

/* Calls @method on each sink, until one fails. */
#define EACH_SINK(feed, method, ...)                                                         \
	for (size_t i_ = 0; i_ < FEED_MAX_SINKS && !(feed)->result; i_++)                    \
		if ((feed)->options.sinks[i_])                                               \
	(feed)->result = (feed)->options.sinks[i_]->class->method((feed)->options.sinks[i_], \
								  ##__VA_ARGS__, &(feed)->err)

static void flush(struct feed *feed)
{
	EACH_SINK(feed, flush);
	feed->next_flush_ns =
		monotonic_ns() + (feed->unflushed ? FLUSH_INTERVAL_NS : IDLE_FLUSH_INTERVAL_NS);
	feed->unflushed = 0;
}

static bool may_pause(const struct feed *feed)
{
	return feed->options.is_unwatched && !feed->options.stop_on && !feed->options.max_events &&
	       engine_options(feed->engine)->history_bytes >= SMALLEST_HISTORY_FOR_PAUSES;
}

static void await_change(struct feed *feed)
{
	bool trickles = feed->unflushed && feed->unflushed < TRICKLE_EVENTS;

	flush(feed);
	if (trickles && may_pause(feed))
		poll(&(struct pollfd){ feed->finish_fd, POLLIN, 0 }, 1, TRICKLE_PAUSE_MS);
	feed->changes = engine_wait_for_change(feed->engine, feed->changes, feed->next_flush_ns);
}

/* Returns whether the sinks get @event, and counts it. */
static bool admit(struct feed *feed, const struct event *event)
{
	const struct feed_options *options = &feed->options;

	if (event->flags & EVENT_LOST_ROWS && options->filters_lost_rows &&
	    !filter_matches(options->filter, event))
		return false;
	while (!feed->enough && !feed->result && !stack_is_named(event->stack))
		await_change(feed);
	if (event->flags & EVENT_QUIET)
		return !feed->enough;
	if (event->flags & EVENT_GAP) {
		totals_count(&feed->totals, event);
		return true;
	}

	bool chosen = !feed->enough && filter_matches(options->filter, event);
	bool admitted = chosen || (options->filter_only_counts && !feed->enough);

	if (!feed->enough && ((chosen && ++feed->counted == options->max_events) ||
			      (options->stop_on && filter_matches(options->stop_on, event)))) {
		feed->enough = true;
		engine_request_stop(feed->engine);
	}
	if (admitted)
		totals_count(&feed->totals, event);
	else
		feed->totals.filtered++;
	return admitted;
}

static void deliver_all(struct feed *feed)
{
	for (unsigned int count = 1; !feed->result; count++) {
		bool last_look = feed->finishing;
		const struct event *event = cursor_next(feed->cursor);

		if (!event && last_look)
			return;
		feed->unflushed += event != NULL;
		if (!event)
			await_change(feed);
		else if (admit(feed, event))
			EACH_SINK(feed, write, event);
		if (count % EVENTS_PER_CLOCK_CHECK == 0 && monotonic_ns() >= feed->next_flush_ns)
			flush(feed);
	}
}

static void *run(void *context)
{
	struct feed *feed = context;
	struct trace_info info = engine_info(feed->engine);

	EACH_SINK(feed, begin, &info);
	deliver_all(feed);
	if (!feed->result) {
		feed->totals.filtered += feed->filtered_elsewhere;
		for (enum source_id id = 0; id < SOURCE_COUNT; id++)
			feed->totals.filtered +=
				engine_source_status(feed->engine, id).totals.filtered;
		feed->totals.lost_task_records = engine_status(feed->engine).lost_task_records;
		EACH_SINK(feed, end, &feed->totals);
	}
	cursor_free(feed->cursor);
	feed->cursor = NULL;
	if (feed->result && engine_options(feed->engine)->interactive)
		engine_notice(feed->engine, "%s", feed->err.text);
	eventfd_write(feed->done_fd, 1);
	return NULL;
}

struct feed *feed_alloc(struct engine *engine, const struct feed_options *options)
{
	struct feed *feed = xnew(struct feed);

	feed->engine = engine;
	feed->options = *options;
	feed->cursor = cursor_alloc(engine_store(engine));
	feed->done_fd = eventfd(0, EFD_CLOEXEC);
	feed->finish_fd = eventfd(0, EFD_CLOEXEC);
	return feed;
}

void feed_start(struct feed *feed)
{
	feed->started = true;
	feed->thread = thread_spawn("ttop-writer", run, feed);
}

void feed_finish(struct feed *feed, uint64_t filtered_elsewhere)
{
	feed->filtered_elsewhere = filtered_elsewhere;
	feed->finishing = true;
	eventfd_write(feed->finish_fd, 1);
	status_note_change(feed->engine);
}

int feed_done_fd(const struct feed *feed)
{
	return feed->done_fd;
}

int feed_free(struct feed *feed, struct error *err)
{
	if (feed->started)
		pthread_join(feed->thread, NULL);

	int result = feed->result;

	if (result)
		*err = feed->err;
	cursor_free(feed->cursor);
	close(feed->done_fd);
	close(feed->finish_fd);
	free(feed);
	return result;
}
