/* Decides when to save. The events stay in the store, so waiting costs no copy. */
#include <inttypes.h>
#include <ttop/base/escape.h>
#include <ttop/base/text.h>
#include <ttop/base/units.h>
#include <ttop/engine/notices.h>
#include <ttop/event/retention.h>
#include <ttop/formats/flight_recorder.h>
#include <ttop/process/task.h>

#include "saves.h"
#include "window.h"

#define DEFAULT_LIMITS ((struct rotation){ 32 * MIB, 10 })
/* A save waits this long, to hold what the trigger led to: the exit after a signal, say. */
#define AFTERMATH_NS (NS_PER_S / 2)
/* How long an event may take from the kernel to the store. */
#define TRANSIT_NS (NS_PER_S / 4)
/* The pause after a save doubles while matches keep coming. */
#define SHORTEST_PAUSE_NS NS_PER_S
#define LONGEST_PAUSE_NS (64 * NS_PER_S)
/* A match this soon after a save is taken for more of the same trouble. */
#define REPEAT_NS (300 * NS_PER_S)

/* A save that is to come. */
struct pending_save {
	uint64_t asked_ns, due_ns; /* 0 if there is none */
	struct event *trigger;	   /* the first match; may be NULL */
	bool is_signalled;
};

struct flight_recorder {
	struct sink sink;
	struct engine *engine;
	struct flight_options options;
	bool is_live;
	struct pending_save pending;

	uint32_t last_order; /* of the latest event that the sink has had */
	uint64_t saved_ns;   /* where the last save for a match ended; 0 before the first */
	uint64_t pause_ns;
	/* A save can be ahead of the sink. Matches up to @saved_order are in a file already. */
	bool is_behind;
	uint32_t saved_order;
	uint64_t failed_saves;
};

static struct flight_recorder *recorder_of(struct sink *sink)
{
	return container_of(sink, struct flight_recorder, sink);
}

static uint64_t window_start(const struct flight_recorder *recorder, uint64_t now_ns)
{
	uint64_t end_ns = recorder->pending.asked_ns ?: now_ns;

	return end_ns - MIN(end_ns, recorder->options.last_ns);
}

static void format_reason(struct buffer *out, const struct pending_save *pending)
{
	const struct event *trigger = pending->trigger;

	if (pending->is_signalled)
		buffer_add_text(out, trigger ? "SIGUSR1, and " : "SIGUSR1");
	if (trigger && trigger->task) {
		escape_c_string(out, trigger->task->comm);
		buffer_printf(out, "/%d ", trigger->task->tid);
	}
	if (trigger)
		event_format_summary(out, trigger);
}

static void announce(struct flight_recorder *recorder, const struct window *window,
		     const char *path, const char *reason)
{
	struct totals totals = { 0 };

	vector_for_each(event, &window->events)
		totals_count(&totals, *event);
	engine_notice(recorder->engine, "saved %s with %" PRIu64 " event%s%s, on %s", path,
		      totals.delivered, plural(totals.delivered),
		      window->lacks_room   ? " (no more fit: raise the size of --rotate)" :
		      window->lacks_memory ? " (older ones were gone: raise --history)" :
					     "",
		      reason);
}

/* A failure is told, and the recorder goes on: the disk may have room again next time. */
static void write_window(struct flight_recorder *recorder, struct window *window)
{
	const struct pending_save *pending = &recorder->pending;
	const struct rotation *limits = &recorder->options.limits;
	bool is_repeat = !pending->is_signalled && recorder->saved_ns &&
			 pending->asked_ns < recorder->saved_ns + REPEAT_NS;
	struct buffer reason = { 0 }, contents = { 0 };
	struct error err;

	format_reason(&reason, pending);
	window_encode(window, recorder->engine, buffer_text(&reason), limits->bytes, &contents);

	char *path = saves_add(recorder->options.path, &contents, is_repeat, limits->count, &err);

	if (path) {
		announce(recorder, window, path, reason.data);
	} else {
		recorder->failed_saves++;
		engine_notice(recorder->engine, "nothing was saved on %s: %s", reason.data,
			      err.text);
	}
	free(path);
	buffer_free(&reason);
	buffer_free(&contents);
}

/* With @is_last, the store may hold events that came after --stop-on or --max-events. */
static void save(struct flight_recorder *recorder, bool is_last)
{
	struct pending_save *pending = &recorder->pending;
	struct window_request request = {
		.from_ns = window_start(recorder, 0),
		.until_ns = pending->due_ns,
		.trigger = pending->trigger,
		.has_last = is_last,
		.last_order = recorder->last_order,
		.filter = recorder->options.filter,
	};
	struct window window;

	window_take(&window, recorder->engine, &request);
	write_window(recorder, &window);
	if (pending->trigger) {
		recorder->saved_ns = pending->due_ns;
		recorder->is_behind = window.covers_any && !window.lacks_room;
		recorder->saved_order = window.last_order;
	}
	window_release(&window);
	event_free(pending->trigger);
	*pending = (struct pending_save){ 0 };
}

static void note_match(struct flight_recorder *recorder, const struct event *event)
{
	struct pending_save *pending = &recorder->pending;
	uint64_t earliest_ns = recorder->saved_ns ? recorder->saved_ns + recorder->pause_ns : 0;

	pending->trigger = event_copy(event);
	if (pending->is_signalled)
		return;
	pending->asked_ns = MAX(event->time_ns, 1);
	pending->due_ns = MAX(event->time_ns + AFTERMATH_NS, earliest_ns);
	recorder->pause_ns = event->time_ns < earliest_ns ?
				     MIN(2 * recorder->pause_ns, LONGEST_PAUSE_NS) :
				     SHORTEST_PAUSE_NS;
}

/* A person's request does not wait for the pause. */
static void take_signal(struct flight_recorder *recorder)
{
	struct pending_save *pending = &recorder->pending;
	sigset_t signals;

	sigemptyset(&signals);
	sigaddset(&signals, FLIGHT_SAVE_SIGNAL);
	if (pending->is_signalled || sigtimedwait(&signals, NULL, &(struct timespec){ 0 }) < 0)
		return;

	uint64_t now_ns = recorder->is_live ? monotonic_ns() : engine_time(recorder->engine);

	pending->is_signalled = true;
	pending->asked_ns = pending->asked_ns ?: MAX(now_ns, 1);
	pending->due_ns = MAX(now_ns, 1);
}

static int begin(struct sink *sink, const struct trace_info *info, struct error *err)
{
	recorder_of(sink)->is_live = !engine_status(recorder_of(sink)->engine).recorded;
	return 0;
}

static int add_event(struct sink *sink, const struct event *event, struct error *err)
{
	struct flight_recorder *recorder = recorder_of(sink);
	struct filter *save_on = recorder->options.save_on;

	if (recorder->pending.due_ns && event->time_ns > recorder->pending.due_ns)
		save(recorder, false);
	recorder->last_order = event->order;
	recorder->is_behind &= (int32_t)(event->order - recorder->saved_order) <= 0;
	if (save_on && !recorder->pending.trigger && !recorder->is_behind &&
	    !(event->flags & (EVENT_QUIET | EVENT_GAP)) && filter_matches(save_on, event))
		note_match(recorder, event);
	store_keep_from(engine_store(recorder->engine), window_start(recorder, event->time_ns));
	return 0;
}

static int flush(struct sink *sink, struct error *err)
{
	struct flight_recorder *recorder = recorder_of(sink);
	const struct pending_save *pending = &recorder->pending;

	take_signal(recorder);
	if (pending->due_ns && (recorder->is_live ? monotonic_ns() > pending->due_ns + TRANSIT_NS :
						    pending->is_signalled))
		save(recorder, false);
	return 0;
}

static int end(struct sink *sink, const struct totals *totals, struct error *err)
{
	struct flight_recorder *recorder = recorder_of(sink);

	take_signal(recorder);
	if (recorder->pending.due_ns)
		save(recorder, true);
	if (recorder->failed_saves)
		return error_set(err, "%" PRIu64 " of the saves beside %s failed.",
				 recorder->failed_saves, recorder->options.path);
	return 0;
}

static void free_sink(struct sink *sink)
{
	event_free(recorder_of(sink)->pending.trigger);
	free(recorder_of(sink));
}

struct sink *flight_sink_open(struct engine *engine, const struct flight_options *options,
			      struct error *err)
{
	static const struct sink_class class = { begin, add_event, flush, end, free_sink };

	if (saves_check_place(options->path, err))
		return NULL;

	struct flight_recorder *recorder = xnew(struct flight_recorder);

	*recorder = (struct flight_recorder){ { &class }, engine, *options };
	if (!options->limits.count)
		recorder->options.limits = DEFAULT_LIMITS;
	store_keep_from(engine_store(engine), 0);
	return &recorder->sink;
}
