#include "look_events.h"

#include "src/sources/time/queue.h"
#include "src/sources/time/wait_values.h"

/* A wait for something that the thread needs is reported after this long, without its end. */
#define OVERDUE_NS (3 * NS_PER_S)
/* Capture gets its turn after this many threads. */
#define THREADS_PER_CALL 64

struct shown {
	const struct stack *stack;
	uint64_t first_seen_ns; /* tells its wait from the next */
	bool was_reported;
};

struct delivery {
	struct look_events *events;
	const struct observer *observer;
	uint64_t began_ns;
	size_t next, emitted;
	struct map shown;
};

static void free_shown(void *value)
{
	struct shown *shown = value;

	if (shown)
		shared_put(shown->stack);
	free(shown);
}

static void clear(void *context)
{
	map_free(&((struct look_events *)context)->shown, free_shown);
}

void look_events_clear(struct look_events *events)
{
	capture_call(events->time->source.engine, clear, events);
}

static struct shown *update_shown(struct delivery *delivery, const struct observed_thread *seen,
				  struct thread *thread)
{
	struct shown *shown = map_remove(&delivery->events->shown, seen->waiter.tid);

	if (!shown || shown->first_seen_ns != seen->first_seen_ns) {
		free_shown(shown);
		shown = xnew(struct shown);
		shown->first_seen_ns = seen->first_seen_ns;
	}
	if (seen->has_stack && !shown->stack)
		shown->stack = shared_get(source_unwind(
			&delivery->events->time->source, thread, seen->kernel, seen->kernel_depth,
			seen->stack.registers.abi != ABI_NONE ? &seen->stack : NULL,
			seen->is_kernel ? STACK_COMPLETE : STACK_UNREADABLE));
	map_put(&delivery->shown, seen->waiter.tid, shown);
	return shown;
}

/* The backend knows when the thread left its CPU. Otherwise only the looks bound the wait. */
static void measure(struct span *span, const struct delivery *delivery,
		    const struct observed_thread *seen)
{
	uint64_t start_ns = delivery->events->time->start_ns, since_ns = seen->first_seen_ns;
	uint64_t until_ns = delivery->observer->is_last ? delivery->began_ns : seen->read_ns;

	span->is_older = true;
	if (seen->switched_ns > start_ns && seen->switched_ns <= seen->read_ns) {
		since_ns = seen->switched_ns;
		span->is_older = false;
	} else if (seen->is_from_first_look && seen->first_seen_ns - start_ns < OVERDUE_NS) {
		since_ns = start_ns;
	}
	span->duration_ns = until_ns - MIN(since_ns, until_ns);
}

static struct span span_of(const struct delivery *delivery, const struct observed_thread *seen,
			   struct thread *thread, const struct stack *stack)
{
	struct span span = {
		.thread = thread,
		.stack = stack,
		.end_ns = MAX(delivery->events->handled_ns, delivery->began_ns),
		.cpu = -1,
		.state = seen->state,
		.is_ongoing = true,
		.knows_call = seen->has_call,
		.compat = seen->is_compat,
		.call = seen->call.number,
	};

	memcpy(span.args, seen->call.args, sizeof(span.args));
	measure(&span, delivery, seen);
	return span;
}

static struct value flag_value(bool is_set)
{
	return value_number(is_set ? VALUE_BOOL : VALUE_NONE, is_set);
}

static void add_details(struct time_source *time, struct value *values,
			const struct observed_thread *seen)
{
	const struct waiter *waiter = &seen->waiter, *holder = waiter->holder;
	struct buffer text = { 0 };

	time_set_object(time, values, &waiter->wait);
	if (seen->state == STATE_STOPPED || seen->state == STATE_FROZEN)
		values[WAIT_STALLED] = values[TIME_DURATION];
	if (holder)
		time_set_holder(time, values, holder->pid, holder->tid, holder->comm);
	waiter_format_activity(&text, waiter);
	values[WAIT_ACTIVITY] = time_outside_value(time, VALUE_STRING, &text);
	buffer_clear(&text);
	waiter_format_chain(&text, waiter);
	values[WAIT_CHAIN] = time_outside_value(time, VALUE_STRING, &text);
	values[WAIT_REMARK] = time_outside_value(time, VALUE_STRING, &waiter->wait.remark);
	values[WAIT_DEADLOCK] = flag_value(waiter_is_deadlocked(waiter));
	values[WAIT_ENDLESS] = flag_value(waiter->is_endless);
	buffer_free(&text);
}

static bool is_news(const struct delivery *delivery, const struct observed_thread *seen,
		    const struct value *values)
{
	if (seen->waiter.is_running)
		return false;
	return delivery->observer->looks == 1 || waiter_is_deadlocked(&seen->waiter) ||
	       (values[WAIT_STALLED].kind != VALUE_NONE &&
		values[TIME_DURATION].as.number >= OVERDUE_NS);
}

static void report(struct delivery *delivery, const struct observed_thread *seen,
		   struct shown *shown, struct event head, struct value *values)
{
	struct time_source *time = delivery->events->time;
	const struct time_config *config = &time->config;
	uint64_t duration_ns = values[TIME_DURATION].as.number;

	if (delivery->observer->is_last) {
		/* The backend itself reports the time of a thread that was on a CPU at the end. */
		if (!duration_ns || (seen->waiter.is_running && !seen->switched_ns) ||
		    (config->omits_sums && duration_ns < config->shortest_ns))
			return;
		if (seen->state == STATE_RUNNING)
			values[TIME_STATE] = time_state_value(time, STATE_RUNNABLE);
	} else if (!shown->was_reported && is_news(delivery, seen, values)) {
		shown->was_reported = true;
		head.flags = EVENT_INTERIM;
		values[WAIT_INTERIM] = flag_value(true);
	} else {
		return;
	}
	time_queue_emit(time->queue, &head, values, NULL);
}

static bool is_wanted(struct engine *engine, const struct observed_thread *seen,
		      struct thread *thread)
{
	return seen->is_traced && target_wants_task(engine_target(engine), thread_task(thread));
}

static void emit_thread(struct delivery *delivery, const struct observed_thread *seen)
{
	struct time_source *time = delivery->events->time;
	struct engine *engine = time->source.engine;
	struct thread *thread =
		threads_find(engine_threads(engine), seen->waiter.pid, seen->waiter.tid);
	bool is_traced = is_wanted(engine, seen, thread);
	struct value values[WAIT_SLOTS] = { 0 };

	if (!is_traced && !seen->is_awaited)
		return;

	struct shown *shown = update_shown(delivery, seen, thread);
	struct span span = span_of(delivery, seen, thread, shown->stack);
	struct event head = time_make_event(time, &span, values);
	struct event quiet = head;

	add_details(time, values, seen);
	values[WAIT_UNTRACED] = flag_value(!is_traced);
	/* The time of a thread that runs is in its samples. */
	quiet.flags = EVENT_QUIET | (is_traced && !seen->waiter.is_running ? EVENT_INTERIM : 0);
	time_queue_emit(time->queue, &quiet, values, NULL);
	delivery->emitted++;
	if (is_traced)
		report(delivery, seen, shown, head, values);
}

static void emit_end(struct delivery *delivery)
{
	static const struct field fields[] = {
		{ "threads", NULL, LOOK_THREADS, FIELD_INTERNAL },
		{ "left_out", NULL, LOOK_LEFT_OUT, FIELD_INTERNAL },
		{ "last", NULL, LOOK_IS_LAST, FIELD_INTERNAL },
	};
	struct look_events *events = delivery->events;
	struct source *source = &events->time->source;
	struct value values[WAIT_SLOTS] = {
		[LOOK_THREADS] = value_number(VALUE_UNSIGNED, delivery->emitted),
		[LOOK_LEFT_OUT] = value_number(VALUE_UNSIGNED, delivery->observer->left_out),
		[LOOK_IS_LAST] = value_number(VALUE_BOOL, delivery->observer->is_last),
	};

	if (!events->look_type)
		events->look_type = engine_add_type(
			source->engine, &(struct event_type){ source->class, "look", NULL, fields,
							      ARRAY_SIZE(fields) });
	time_queue_emit(events->time->queue,
			&(struct event){ MAX(events->handled_ns, delivery->began_ns),
					 events->look_type, .cpu = -1, .flags = EVENT_QUIET },
			values, NULL);
	map_free(&events->shown, free_shown);
	events->shown = delivery->shown;
}

static void emit_some(void *context)
{
	struct delivery *delivery = context;
	const struct waiters *threads = &delivery->observer->threads;
	size_t end = MIN(delivery->next + THREADS_PER_CALL, threads->count);

	for (; delivery->next < end; delivery->next++)
		emit_thread(delivery, observed_of(threads->items[delivery->next]));
	if (end == threads->count)
		emit_end(delivery);
}

void look_events_emit(struct look_events *events, const struct observer *observer,
		      uint64_t began_ns)
{
	struct delivery delivery = { events, observer, began_ns };

	do
		capture_call(events->time->source.engine, emit_some, &delivery);
	while (delivery.next < observer->threads.count);
}
