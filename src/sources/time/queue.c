#include "queue.h"

#include <ttop/base/hash.h>
#include <unistd.h>

#include "wait_values.h"

#define REMEMBERED_OBJECTS 1024
#define REMEMBERED_WAITS 1024
#define REMEMBER_NS (10 * NS_PER_S)
/* Beyond this many, the oldest goes on with what was noted at the wait. */
#define MAX_HELD 16384

/* The explainer's thread has it until its question is answered. */
struct object_lookup {
	struct shared shared; /* its hash is the object's key */
	struct wait_call call;
	uint64_t asked_ns;
	struct wait wait;
	struct proc_status holder; /* its pid is 0 if there is none */
};

struct asked {
	struct object_lookup *lookup;
	struct question *question;
};

struct held {
	struct held *next;
	struct event *event;
	struct asked asked;
};

struct time_queue {
	struct time_source *time;
	struct explainer *explainer;
	struct asked remembered[REMEMBERED_OBJECTS];
	struct held *first, **last;
	size_t held_count;
	struct event *ongoing[REMEMBERED_WAITS]; /* as the looks saw them, by tid */
};

struct time_queue *time_queue_alloc(struct time_source *time)
{
	struct time_queue *queue = xnew(struct time_queue);

	queue->time = time;
	queue->explainer = explainer_alloc();
	queue->last = &queue->first;
	return queue;
}

static void release_asked(struct asked *asked)
{
	shared_put(asked->lookup);
	shared_put(asked->question);
}

void time_queue_free(struct time_queue *queue)
{
	for (size_t i = 0; i < REMEMBERED_OBJECTS; i++)
		release_asked(&queue->remembered[i]);
	for (size_t i = 0; i < REMEMBERED_WAITS; i++)
		event_free(queue->ongoing[i]);
	explainer_free(queue->explainer);
	free(queue);
}

static void destroy_lookup(struct shared *object)
{
	struct object_lookup *lookup = container_of(object, struct object_lookup, shared);

	for (size_t i = 0; i < lookup->call.noted_count; i++)
		shared_put(lookup->call.noted[i].name);
	wait_free(&lookup->wait);
	free(lookup);
}

static void find_names(void *context)
{
	struct object_lookup *lookup = context;
	struct survey *survey = survey_alloc();

	wait_describe(&lookup->wait, &lookup->call, survey, true);
	if (lookup->wait.holders.count &&
	    proc_read_status(lookup->wait.holders.items[0], &lookup->holder))
		lookup->holder.pid = 0;
	survey_free(survey);
}

/* 0 if what was noted says all that there is to say. */
static uint64_t key_of(const struct wait_call *call, const struct wait *noted, bool has_holder)
{
	uint64_t key = hash_add(hash_bytes(noted->on.data, noted->on.length), call->pid);

	if (noted->object != WAIT_SOCKET && noted->object != WAIT_LOCK &&
	    noted->object != WAIT_FUTEX)
		return 0;
	/* A server has many connections, and each look-up reads all of the machine's sockets. */
	if (call->noted_count == 1 &&
	    (noted->client == CLIENT_REMOTE || (noted->client == CLIENT_LOCAL && has_holder)))
		return 0;
	return hash_add(key, noted->need) | 1;
}

/* The result is borrowed, and empty if there will be no answer. */
static struct asked ask(struct time_queue *queue, uint64_t key, const struct wait_call *call,
			uint64_t time_ns)
{
	struct asked *place = &queue->remembered[key / 2 % REMEMBERED_OBJECTS];

	if (place->lookup && place->lookup->shared.hash == key &&
	    time_ns < place->lookup->asked_ns + REMEMBER_NS)
		return *place;

	struct asked asked = { shared_alloc(sizeof(*asked.lookup), key, destroy_lookup) };

	asked.lookup->call = *call;
	asked.lookup->asked_ns = time_ns;
	for (size_t i = 0; i < call->noted_count; i++)
		shared_get(call->noted[i].name);
	asked.question = explainer_post(queue->explainer, find_names, asked.lookup, false);
	release_asked(place);
	*place = asked;
	return asked;
}

/* Returns false if the answer is still worth waiting for. */
static bool apply(struct time_queue *queue, struct asked asked, struct value *values, bool give_up)
{
	struct value unused[CAUSE_SLOTS];

	if (!asked.question)
		return true;
	if (!explainer_answer(queue->explainer, asked.question, give_up, unused))
		return false;
	if (!question_was_answered(asked.question))
		return true;

	const struct proc_status *holder = &asked.lookup->holder;

	values[WAIT_STALLED] = (struct value){ VALUE_NONE };
	time_set_object(queue->time, values, &asked.lookup->wait);
	if (holder->pid && values[WAIT_HOLDER_PID].kind == VALUE_NONE)
		time_set_holder(queue->time, values, holder->pid, holder->pid, holder->comm);
	return true;
}

static bool release_first(struct time_queue *queue, bool give_up)
{
	struct held *held = queue->first;
	struct value values[WAIT_SLOTS];

	for (size_t slot = 0; slot < WAIT_SLOTS; slot++)
		values[slot] = event_value(held->event, slot);
	if (!apply(queue, held->asked, values, give_up))
		return false;
	source_emit(&queue->time->source, held->event, values, WAIT_SLOTS);
	queue->first = held->next;
	if (!queue->first)
		queue->last = &queue->first;
	queue->held_count--;
	release_asked(&held->asked);
	event_free(held->event);
	free(held);
	return true;
}

static void hold(struct time_queue *queue, const struct event *head, const struct value *values,
		 struct asked asked)
{
	struct held *held = xnew(struct held);

	held->event = event_make(head, values, WAIT_SLOTS);
	held->asked = (struct asked){ shared_get(asked.lookup), shared_get(asked.question) };
	*queue->last = held;
	queue->last = &held->next;
	if (++queue->held_count > MAX_HELD)
		release_first(queue, true);
}

/* Whoever releases a lock, or uses the other end, also wakes the waiter. */
static bool holder_is_waker(const struct wait_call *call, const struct wait *wait,
			    const struct value *values)
{
	if (!call->waker || call->was_signalled)
		return false;
	if (wait->is_private && values[WAIT_WAKER_PID].as.signed_number != call->pid)
		return false;
	return wait->object == WAIT_LOCK || wait->object == WAIT_FILE_LOCK ||
	       wait->object == WAIT_PIPE || wait->object == WAIT_SOCKET ||
	       wait->object == WAIT_CHILD || wait->object == WAIT_THREAD;
}

static struct event **ongoing_of(struct time_queue *queue, const struct event *head)
{
	return &queue->ongoing[(unsigned int)head->task->tid % REMEMBERED_WAITS];
}

static void remember_ongoing(struct time_queue *queue, const struct event *head,
			     const struct value *values)
{
	struct event stackless = *head;

	stackless.stack = NULL;
	event_free(*ongoing_of(queue, head));
	*ongoing_of(queue, head) = event_make(&stackless, values, WAIT_SLOTS);
}

/* A look during the wait has seen what is gone by its end, if that is the process's end too. */
static bool recall_ongoing(struct time_queue *queue, const struct event *head, struct value *values)
{
	const struct event *seen = *ongoing_of(queue, head);

	if (!seen || seen->task->tid != head->task->tid || seen->type != head->type ||
	    values[WAIT_COUNT].kind != VALUE_NONE ||
	    head->time_ns - seen->time_ns > values[TIME_DURATION].as.number ||
	    value_hash(event_value(seen, WAIT_ARGUMENTS)) != value_hash(values[WAIT_ARGUMENTS]))
		return false;
	for (enum time_slot slot = WAIT_HOLDER_PID; slot <= WAIT_HOLDER_COMM; slot++)
		if (values[slot].kind == VALUE_NONE)
			values[slot] = event_value(seen, slot);
	/* A set is named after the descriptor that ended the wait. */
	if (event_value(seen, WAIT_SET).kind != VALUE_NONE ||
	    event_value(seen, TIME_ON).kind == VALUE_NONE)
		return false;
	values[TIME_ON] = event_value(seen, TIME_ON);
	values[WAIT_OBJECT] = event_value(seen, WAIT_OBJECT);
	values[WAIT_IDLE] = event_value(seen, WAIT_IDLE);
	values[WAIT_STALLED] = event_value(seen, WAIT_STALLED).kind != VALUE_NONE ?
				       values[TIME_DURATION] :
				       (struct value){ VALUE_NONE };
	return true;
}

void time_queue_emit(struct time_queue *queue, const struct event *head,
		     struct value values[WAIT_SLOTS], const struct wait_call *call)
{
	struct asked asked = { 0 };

	if (call) {
		struct wait noted = { 0 };
		uint64_t key = 0;

		wait_describe(&noted, call, NULL, false);
		time_set_object(queue->time, values, &noted);
		if (holder_is_waker(call, &noted, values))
			memcpy(values + WAIT_HOLDER_PID, values + WAIT_WAKER_PID,
			       3 * sizeof(*values));
		if (!recall_ongoing(queue, head, values))
			key = key_of(call, &noted, values[WAIT_HOLDER_PID].kind != VALUE_NONE);
		if (key)
			asked = ask(queue, key, call, head->time_ns);
		wait_free(&noted);
	} else if (head->flags & EVENT_QUIET && head->task) {
		remember_ongoing(queue, head, values);
	}
	if (!queue->first && apply(queue, asked, values, false))
		source_emit(&queue->time->source, head, values, WAIT_SLOTS);
	else
		hold(queue, head, values, asked);
}

void time_queue_after_round(struct time_queue *queue)
{
	while (queue->first && release_first(queue, false))
		;
}

struct draining {
	struct time_queue *queue;
	bool is_empty;
};

static void drain(void *context)
{
	struct draining *draining = context;

	time_queue_after_round(draining->queue);
	draining->is_empty = !draining->queue->first;
}

void time_queue_finish(struct time_queue *queue)
{
	const useconds_t pause_us = 500;
	struct engine *engine = queue->time->source.engine;
	struct draining draining = { queue };

	for (capture_call(engine, drain, &draining); !draining.is_empty; usleep(pause_us))
		capture_call(engine, drain, &draining);
}
