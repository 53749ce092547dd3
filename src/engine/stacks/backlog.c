/*
 * Events that wait while the loader reads an unwind table. Capture goes on draining the rings
 * meanwhile. A stack that cannot be unwound yet is kept with a snapshot of its process's mappings,
 * and its event and all later ones reach the store in order once it is whole.
 */
#include <ttop/callchain/user_stack.h>
#include <ttop/engine/capture.h>
#include <ttop/engine/options.h>
#include <ttop/event/store.h>

#include "src/engine/engine_private.h"

/* Beyond this, capture waits for the loader, and the rings have to hold what comes. */
#define BACKLOG_BYTES_MAX (48 * MIB)
/* A stack that ends so has no frames, but a struct pending_stack in their place. */
#define STACK_PENDING STACK_END_COUNT

struct pending_stack {
	const struct stack *whole;  /* NULL until it is unwound; the rest is freed then */
	const struct stack *kernel; /* the frames that come first */
	struct address_space *space;
	struct user_stack user;
	struct buffer memory, diverted;
	uint64_t handled_ns; /* how far capture had come before its event */
};

struct backlog {
	VECTOR(const struct stack *) stacks;
	VECTOR(struct event *) events;
	size_t bytes;
	bool has_stored; /* since backlog_advance() */
	uint64_t handled_ns;
	struct frame *frames;
};

static struct pending_stack *pending_of(const struct stack *stack)
{
	return stack && stack->end == STACK_PENDING ? (void *)stack->frames : NULL;
}

static size_t pending_bytes(const struct pending_stack *pending)
{
	return sizeof(*pending) + pending->memory.capacity;
}

static void free_inputs(struct pending_stack *pending)
{
	shared_put(pending->kernel);
	address_space_free(pending->space);
	buffer_free(&pending->memory);
	buffer_free(&pending->diverted);
	*pending = (struct pending_stack){ pending->whole };
}

static void destroy_pending(struct shared *shared)
{
	struct pending_stack *pending = pending_of((struct stack *)shared);

	free_inputs(pending);
	shared_put(pending->whole);
	free(shared);
}

struct backlog *backlog_alloc(size_t max_stack)
{
	struct backlog *backlog = xnew(struct backlog);

	backlog->frames = xcalloc(max_stack, sizeof(*backlog->frames));
	return backlog;
}

void backlog_free(struct backlog *backlog)
{
	vector_for_each(event, &backlog->events)
		event_free(*event);
	vector_for_each(stack, &backlog->stacks)
		shared_put(*stack);
	vector_free(&backlog->events);
	vector_free(&backlog->stacks);
	free(backlog->frames);
	free(backlog);
}

struct frame *backlog_frames(struct backlog *backlog)
{
	return backlog->frames;
}

static bool unwind_pending(struct engine *engine, struct pending_stack *pending, bool wait)
{
	if (pending->whole)
		return true;

	struct frame *frames = engine->backlog->frames;
	size_t depth = pending->kernel->depth;
	struct unwinding found = { frames + depth, .max = engine->options->max_stack - depth };

	if (wait)
		unwind_user(engine->symbols, pending->space, &pending->user, &found);
	else if (!unwind_try(engine->symbols, pending->space, &pending->user, &found))
		return false;
	memcpy(frames, pending->kernel->frames, depth * sizeof(*frames));
	pending->whole =
		shared_get(engine_intern_stack(engine, frames, depth + found.depth, found.end));
	engine->backlog->bytes -= pending_bytes(pending);
	free_inputs(pending);
	return true;
}

const struct stack *engine_whole_stack(struct engine *engine, const struct stack *stack)
{
	struct pending_stack *pending = pending_of(stack);

	return pending && unwind_pending(engine, pending, true) ? pending->whole : stack;
}

static bool is_whole(const struct stack *stack)
{
	return !pending_of(stack) || pending_of(stack)->whole;
}

static void store_event(struct engine *engine, const struct event *head, const struct value *values,
			size_t count)
{
	struct event whole = *head;

	if (pending_of(head->stack))
		whole.stack = pending_of(head->stack)->whole;
	store_append(engine->store, &whole, values, count);
	engine->backlog->has_stored = true;
}

static void advance(struct engine *engine, bool wait)
{
	struct backlog *backlog = engine->backlog;
	struct value values[EVENT_MAX_VALUES];
	size_t stored = 0;

	vector_for_each(stack, &backlog->stacks)
		if (!unwind_pending(engine, pending_of(*stack), wait))
			break;
	for (; stored < backlog->events.count; stored++) {
		struct event *event = backlog->events.items[stored];
		size_t count = event_value_count(event);

		if (!is_whole(event->stack))
			break;
		for (size_t slot = 0; slot < count; slot++)
			values[slot] = event_value(event, slot);
		store_event(engine, event, values, count);
		backlog->bytes -= event_size(count);
		event_free(event);
	}
	vector_remove(&backlog->events, 0, stored);
}

const struct stack *backlog_defer_stack(struct engine *engine, const struct stack *kernel,
					const struct address_space *space,
					const struct user_stack *user)
{
	struct backlog *backlog = engine->backlog;
	struct stack *stack =
		shared_alloc(sizeof(*stack) + sizeof(struct pending_stack), 0, destroy_pending);

	stack->end = STACK_PENDING;

	struct pending_stack *pending = pending_of(stack);

	pending->kernel = shared_get(kernel);
	pending->space = address_space_snapshot(space);
	pending->handled_ns = backlog->handled_ns;
	user_stack_keep(&pending->user, &pending->memory, user);
	if (user->diverted_count)
		buffer_add(&pending->diverted, user->diverted,
			   user->diverted_count * sizeof(*user->diverted));
	pending->user.diverted = (const void *)pending->diverted.data;
	backlog->bytes += pending_bytes(pending);
	vector_push(&backlog->stacks, stack);
	if (backlog->bytes > BACKLOG_BYTES_MAX)
		advance(engine, true);
	return stack;
}

void backlog_append(struct engine *engine, const struct event *head, const struct value *values,
		    size_t count)
{
	struct backlog *backlog = engine->backlog;

	if (!backlog->events.count && is_whole(head->stack)) {
		store_event(engine, head, values, count);
		return;
	}
	count = MIN(count, EVENT_MAX_VALUES);

	struct event *packed = xmalloc(event_size(count));

	event_pack(packed, head, values, count);
	vector_push(&backlog->events, event_copy(packed));
	free(packed);
	backlog->bytes += event_size(count);
	if (backlog->bytes > BACKLOG_BYTES_MAX)
		advance(engine, true);
}

const struct stack *backlog_flush(struct engine *engine, const struct stack *stack)
{
	if (engine->backlog->events.count)
		advance(engine, true);
	return engine_whole_stack(engine, stack);
}

bool backlog_advance(struct engine *engine, bool wait)
{
	struct backlog *backlog = engine->backlog;
	size_t done = 0;

	advance(engine, wait);
	while (done < backlog->stacks.count && is_whole(backlog->stacks.items[done]))
		shared_put(backlog->stacks.items[done++]);
	vector_remove(&backlog->stacks, 0, done);

	bool has_stored = backlog->has_stored;

	backlog->has_stored = false;
	return has_stored;
}

uint64_t backlog_end_round(struct backlog *backlog, uint64_t handled_ns)
{
	backlog->handled_ns = handled_ns;
	return backlog->stacks.count ? pending_of(backlog->stacks.items[0])->handled_ns :
				       handled_ns;
}
