#include <pthread.h>
#include <ttop/event/retention.h>
#include <ttop/event/store.h>

#define BLOCK_BYTES (16 * KIB)
#define FATAL_KEPT 256
#define RESERVE_SHARE 8
#define MODELS 64

_Static_assert(BLOCK_BYTES <= UINT16_MAX, "an event's distance from its model has 16 bits");

struct owned_chunk {
	struct chunk chunk;
	uint32_t id;
	size_t bytes;
	VECTOR(void *) blocks;
	char *room;
	size_t room_bytes;
	VECTOR(const struct shared *)
	held; /* one reference for all its events that use an object */
};

struct log {
	/* The writer changes these with the store's lock held, and readers take it. */
	struct history published;
	struct totals published_totals;
	struct event_copies fatal;
	uint64_t fatal_count;

	uint64_t end;
	struct totals totals;
	size_t bytes;
	const struct event *models[MODELS]; /* whole events in the open block, by type and count */
};

struct store {
	pthread_mutex_t lock;
	struct log logs[SOURCE_COUNT];
	VECTOR(struct cursor *) cursors;
	size_t budget, bytes;
	size_t reserve_spent; /* on new stacks, since there last was room */
	bool forgets_when_read;
	_Atomic uint64_t kept_from_ns, evicted_until_ns;
	uint32_t last_chunk_id, next_order;
};

struct cursor {
	struct store *store;
	struct history histories[SOURCE_COUNT];
	uint64_t next[SOURCE_COUNT];
	uint64_t read[SOURCE_COUNT]; /* a copy of @next, under the store's lock */
	unsigned int until_refresh;
};

static struct owned_chunk *owned(struct chunk *chunk)
{
	return container_of(chunk, struct owned_chunk, chunk);
}

static void destroy_chunk(struct shared *object)
{
	struct owned_chunk *chunk = container_of(object, struct owned_chunk, chunk.shared);

	vector_for_each(held, &chunk->held)
		shared_put(*held);
	vector_for_each(block, &chunk->blocks)
		free(*block);
	vector_free(&chunk->held);
	vector_free(&chunk->blocks);
	free(chunk);
}

struct store *store_alloc(size_t budget_bytes)
{
	struct store *store = xnew(struct store);

	pthread_mutex_init(&store->lock, NULL);
	store->budget = budget_bytes;
	store->kept_from_ns = UINT64_MAX;
	return store;
}

void store_forget_when_read(struct store *store)
{
	pthread_mutex_lock(&store->lock);
	store->forgets_when_read = true;
	pthread_mutex_unlock(&store->lock);
}

void store_keep_from(struct store *store, uint64_t time_ns)
{
	atomic_store_explicit(&store->kept_from_ns, time_ns, memory_order_relaxed);
}

uint64_t store_evicted_until(struct store *store)
{
	return store->evicted_until_ns;
}

void store_free(struct store *store)
{
	for (struct log *log = store->logs; log < store->logs + SOURCE_COUNT; log++) {
		history_release(&log->published);
		event_copies_free(&log->fatal);
	}
	vector_free(&store->cursors);
	free(store);
}

static void drop_chunks(struct history *history, size_t count)
{
	for (size_t i = 0; i < count; i++)
		shared_put(history->chunks.items[i]);
	vector_remove(&history->chunks, 0, count);
	history->first += count * CHUNK_EVENTS;
}

static bool can_evict(const struct store *store, enum source_id source)
{
	const struct history *log = &store->logs[source].published;
	uint64_t needed_from = log->end;

	vector_for_each(cursor, &store->cursors)
		needed_from = MIN(needed_from, (*cursor)->read[source]);
	return log->chunks.count > 1 && log->first + CHUNK_EVENTS <= needed_from;
}

static bool has_unread(const struct store *store, enum source_id source)
{
	return store->logs[source].published.chunks.count > 1 && !can_evict(store, source);
}

/* For a log of several chunks. */
static uint64_t oldest_chunk_end_ns(const struct log *log)
{
	return log->published.chunks.items[0]->events[CHUNK_EVENTS - 1]->time_ns;
}

static bool can_forget(const struct store *store, enum source_id source)
{
	return can_evict(store, source) &&
	       (store->bytes > store->budget ||
		oldest_chunk_end_ns(&store->logs[source]) < store->kept_from_ns);
}

/* Takes from the largest log, so that one source's flood leaves the others their share. */
static void evict(struct store *store)
{
	while (store->bytes > store->budget || (store->forgets_when_read && store->cursors.count)) {
		struct log *largest = NULL;

		for (enum source_id id = 0; id < SOURCE_COUNT; id++) {
			struct log *log = &store->logs[id];

			if (log->published.chunks.count > 1 &&
			    (!store->forgets_when_read || can_forget(store, id)) &&
			    (!largest || log->bytes > largest->bytes))
				largest = log;
		}
		if (!largest || !can_evict(store, (enum source_id)(largest - store->logs)))
			return;

		size_t bytes = owned(largest->published.chunks.items[0])->bytes;
		uint64_t end_ns = oldest_chunk_end_ns(largest);

		if (end_ns > store->evicted_until_ns)
			store->evicted_until_ns = end_ns;
		largest->bytes -= bytes;
		store->bytes -= bytes;
		drop_chunks(&largest->published, 1);
	}
}

static void publish(struct store *store)
{
	for (struct log *log = store->logs; log < store->logs + SOURCE_COUNT; log++) {
		log->published.end = log->end;
		log->published_totals = log->totals;
	}
	evict(store);
}

void store_publish(struct store *store)
{
	pthread_mutex_lock(&store->lock);
	publish(store);
	pthread_mutex_unlock(&store->lock);
}

bool store_has_room(struct store *store)
{
	bool held_up = false;

	if (store->bytes > store->budget) {
		pthread_mutex_lock(&store->lock);
		publish(store);
		for (enum source_id id = 0; id < SOURCE_COUNT; id++)
			held_up |= has_unread(store, id);
		pthread_mutex_unlock(&store->lock);
	}
	if (held_up && store->bytes > store->budget)
		return false;
	store->reserve_spent = 0;
	return true;
}

static bool is_new(const struct stack *stack)
{
	return stack && stack->depth && !stack->shared.held_by;
}

bool store_has_reserve_for(const struct store *store, const struct stack *stack)
{
	return is_new(stack) && store->reserve_spent <= store->budget / RESERVE_SHARE;
}

static struct owned_chunk *open_chunk(struct store *store, struct log *log, size_t *cost)
{
	if (log->end % CHUNK_EVENTS == 0) {
		struct owned_chunk *chunk = shared_alloc(sizeof(*chunk), 0, destroy_chunk);

		chunk->id = ++store->last_chunk_id;
		*cost += sizeof(*chunk);
		pthread_mutex_lock(&store->lock);
		vector_push(&log->published.chunks, &chunk->chunk);
		pthread_mutex_unlock(&store->lock);
	}
	return owned(log->published.chunks.items[log->published.chunks.count - 1]);
}

/* The caller takes what it uses of the room. */
static struct event *make_room(struct log *log, struct owned_chunk *chunk, size_t bytes,
			       size_t *cost)
{
	if (chunk->room_bytes < bytes) {
		memset(log->models, 0, sizeof(log->models));
		chunk->room = xmalloc(BLOCK_BYTES);
		chunk->room_bytes = BLOCK_BYTES;
		vector_push(&chunk->blocks, chunk->room);
		*cost += BLOCK_BYTES;
	}
	return (struct event *)(void *)chunk->room;
}

static size_t pack(struct log *log, struct event *event, const struct event *head,
		   const struct value *values, size_t count)
{
	const struct event **model = &log->models[(head->type->id + 7 * count) % MODELS];
	size_t whole = event_pack(event, head, values, count);
	size_t bytes = *model ? event_shorten(event, whole, *model) : whole;

	if (*(const uint8_t *)(event + 1) != EVENT_HAS_MODEL)
		*model = event;
	return bytes;
}

/* Returns the bytes that @object adds to @chunk. Only one stored chunk counts an object's size. */
static inline size_t hold(struct owned_chunk *chunk, uint32_t oldest_id, const void *object)
{
	struct shared *head = (struct shared *)object;

	if (!head || head->held_by == chunk->id)
		return 0;
	head->held_by = chunk->id;
	vector_push(&chunk->held, shared_get(head));
	if (head->charged_to >= oldest_id)
		return sizeof(head);
	head->charged_to = chunk->id;
	return sizeof(head) + head->bytes;
}

void totals_count(struct totals *totals, const struct event *event)
{
	if (event->flags & EVENT_GAP) {
		totals->lost += event_value(event, GAP_COUNT).as.number;
	} else if (!(event->flags & EVENT_QUIET)) {
		totals->delivered++;
		totals->without_stack += event->stack && event->stack->end == STACK_SHED;
		totals->without_mapping += event->stack && event->stack->end == STACK_NO_MAPPING;
	}
}

static void keep_fatal(struct store *store, struct log *log, const struct event *event)
{
	pthread_mutex_lock(&store->lock);
	log->fatal_count++;
	if (log->fatal.count == FATAL_KEPT) {
		event_free(log->fatal.items[0]);
		vector_remove(&log->fatal, 0, 1);
	}
	vector_push(&log->fatal, event_copy(event));
	pthread_mutex_unlock(&store->lock);
}

void store_append(struct store *store, const struct event *head, const struct value *values,
		  size_t count)
{
	struct log *log = &store->logs[head->type->source->id];
	bool takes_reserve = store->bytes > store->budget && is_new(head->stack);
	size_t cost = 0;

	count = MIN(count, EVENT_MAX_VALUES);
	while (count && values[count - 1].kind == VALUE_NONE)
		count--;

	struct owned_chunk *chunk = open_chunk(store, log, &cost);
	struct event *event = make_room(log, chunk, event_size(count), &cost);
	uint32_t oldest_id = owned(log->published.chunks.items[0])->id;
	size_t bytes = pack(log, event, head, values, count);

	chunk->room += bytes;
	chunk->room_bytes -= bytes;
	event->order = store->next_order++;
	cost += hold(chunk, oldest_id, event->task) + hold(chunk, oldest_id, event->stack);
	for (size_t slot = 0; slot < count; slot++)
		if (value_is_string(values[slot]))
			cost += hold(chunk, oldest_id, values[slot].as.string);
	chunk->chunk.events[log->end++ % CHUNK_EVENTS] = event;
	chunk->bytes += cost;
	log->bytes += cost;
	store->bytes += cost;
	store->reserve_spent += takes_reserve ? cost : 0;
	totals_count(&log->totals, event);
	if (event->flags & EVENT_FATAL)
		keep_fatal(store, log, event);
}

struct totals store_totals(struct store *store, enum source_id source)
{
	pthread_mutex_lock(&store->lock);

	struct totals totals = store->logs[source].published_totals;

	pthread_mutex_unlock(&store->lock);
	return totals;
}

void store_copy_fatal(struct store *store, enum source_id source, struct event_copies *out)
{
	pthread_mutex_lock(&store->lock);
	vector_for_each(copy, &store->logs[source].fatal)
		vector_push(out, event_copy(*copy));
	pthread_mutex_unlock(&store->lock);
}

uint64_t store_fatal_count(struct store *store, enum source_id source)
{
	pthread_mutex_lock(&store->lock);

	uint64_t count = store->logs[source].fatal_count;

	pthread_mutex_unlock(&store->lock);
	return count;
}

void event_copies_free(struct event_copies *copies)
{
	vector_for_each(copy, copies)
		event_free(*copy);
	vector_free(copies);
}

/* Makes @history hold the chunks of @model, which is at least as recent. */
static void copy_chunks(struct history *history, const struct history *model)
{
	drop_chunks(history,
		    MIN(history->chunks.count, (model->first - history->first) / CHUNK_EVENTS));
	history->first = model->first;
	history->end = model->end;
	for (size_t i = history->chunks.count; i < model->chunks.count; i++)
		vector_push(&history->chunks, shared_get(model->chunks.items[i]));
}

void history_refresh(struct history *history, struct store *store, enum source_id source)
{
	struct history latest = { 0 };

	/* Evicted chunks are freed outside the lock, which the capture thread needs. */
	pthread_mutex_lock(&store->lock);
	copy_chunks(&latest, &store->logs[source].published);
	pthread_mutex_unlock(&store->lock);
	history_release(history);
	*history = latest;
}

struct history history_copy(const struct history *history)
{
	struct history copy = { 0 };

	copy_chunks(&copy, history);
	return copy;
}

void history_release(struct history *history)
{
	drop_chunks(history, history->chunks.count);
	vector_free(&history->chunks);
	*history = (struct history){ 0 };
}

uint64_t history_find_time(const struct history *history, uint64_t time_ns)
{
	return partition_point(i, history->first, history->end,
			       history_at(history, i)->time_ns < time_ns);
}

/* All logs are seen as of one moment, so that no event overtakes an earlier one. */
static void refresh_cursor(struct cursor *cursor)
{
	for (enum source_id id = 0; id < SOURCE_COUNT; id++) {
		copy_chunks(&cursor->histories[id], &cursor->store->logs[id].published);
		cursor->next[id] = MAX(cursor->next[id], cursor->histories[id].first);
		cursor->read[id] = cursor->next[id];
	}
	cursor->until_refresh = CHUNK_EVENTS;
}

struct cursor *cursor_alloc(struct store *store)
{
	struct cursor *cursor = xnew(struct cursor);

	cursor->store = store;
	pthread_mutex_lock(&store->lock);
	refresh_cursor(cursor);
	vector_push(&store->cursors, cursor);
	pthread_mutex_unlock(&store->lock);
	return cursor;
}

void cursor_free(struct cursor *cursor)
{
	if (!cursor)
		return;

	struct store *store = cursor->store;

	pthread_mutex_lock(&store->lock);
	for (size_t i = store->cursors.count; i-- > 0;)
		if (store->cursors.items[i] == cursor)
			vector_remove(&store->cursors, i, 1);
	pthread_mutex_unlock(&store->lock);
	for (enum source_id id = 0; id < SOURCE_COUNT; id++)
		history_release(&cursor->histories[id]);
	free(cursor);
}

const struct event *history_merge_next(const struct history *histories, uint64_t *next)
{
	const struct event *earliest = NULL;

	for (enum source_id id = 0; id < SOURCE_COUNT; id++) {
		if (next[id] >= histories[id].end)
			continue;

		const struct event *event = history_at(&histories[id], next[id]);

		if (!earliest || event_precedes(event, earliest))
			earliest = event;
	}
	if (earliest)
		next[earliest->type->source->id]++;
	return earliest;
}

static int compare_times(const void *a, const void *b)
{
	return COMPARE((*(struct event *const *)a)->time_ns, (*(struct event *const *)b)->time_ns);
}

void store_list_history(struct store *store, const struct history *histories,
			struct event_copies *fatal, struct event_list *list)
{
	struct event_list evicted = { 0 };
	uint64_t next[SOURCE_COUNT];
	size_t listed = 0;

	for (enum source_id id = 0; id < SOURCE_COUNT; id++) {
		next[id] = histories[id].first;
		store_copy_fatal(store, id, fatal);
	}
	vector_for_each(copy, fatal)
		if (history_has_passed(&histories[(*copy)->type->source->id], *copy))
			vector_push(&evicted, *copy);
	vector_sort(&evicted, compare_times);
	for (const struct event *event; (event = history_merge_next(histories, next));) {
		while (listed < evicted.count && evicted.items[listed]->time_ns < event->time_ns)
			vector_push(list, evicted.items[listed++]);
		vector_push(list, event);
	}
	vector_free(&evicted);
}

const struct event *cursor_next(struct cursor *cursor)
{
	const struct event *event = NULL;

	if (cursor->until_refresh-- > 1)
		event = history_merge_next(cursor->histories, cursor->next);
	if (event)
		return event;
	pthread_mutex_lock(&cursor->store->lock);
	refresh_cursor(cursor);
	pthread_mutex_unlock(&cursor->store->lock);
	return history_merge_next(cursor->histories, cursor->next);
}
