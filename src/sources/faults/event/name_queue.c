#include "name_queue.h"

#include <signal.h>
#include <ttop/base/units.h>
#include <ttop/engine/for_sources.h>

#define MAX_WAITING 131072
/* A crash waits longer, because its faulting instruction is the most wanted detail. */
#define CRASH_TIMEOUT_NS (15 * NS_PER_S)

struct waiting_fault {
	struct event head;
	struct missing_names missing;
	uint64_t added_ns;
	uint8_t value_count, change_count;
};

/* It has a reference to its string, and hands that on to the released values. */
struct changed_value {
	uint8_t slot, kind;
	union value_data as;
};

struct value *partial_event_extend(struct partial_event *partial)
{
	while (partial->value_count < FAULT_SLOT_COUNT)
		partial->values[partial->value_count++] = (struct value){ VALUE_NONE };
	return partial->values;
}

static bool is_ready(struct name_queue *queue, const struct missing_names *missing)
{
	if ((missing->variable && !location_is_named(missing->variable)) ||
	    (missing->pointed && !pointed_names_are_ready(missing->pointed)) ||
	    (missing->frame_variables && !variables_result(missing->frame_variables)))
		return false;
	return !missing->exit_status || !engine_status(queue->source->engine).command;
}

static struct value text_value(struct name_queue *queue, enum value_kind kind, const char *text)
{
	return value_string(kind, source_string(queue->source, text, strlen(text)));
}

static void add_names(struct name_queue *queue, struct partial_event *partial)
{
	const struct missing_names *missing = &partial->missing;
	const char *variable = symbol_if_named(missing->variable);

	if (variable) {
		partial->values[FAULT_SYMBOL] = text_value(queue, VALUE_STRING, variable);
		partial->values[FAULT_SYMBOL_OFFSET] =
			value_number(VALUE_HEX, missing->variable->symbol_offset);
	}
	if (missing->pointed)
		pointed_names_fill(missing->pointed, queue->source, partial->values);
}

static void add_frame_variables(struct name_queue *queue, struct partial_event *partial)
{
	const struct buffer *packed = variables_result(partial->missing.frame_variables);

	if (packed && packed->length)
		partial_event_extend(partial)[FAULT_VARIABLES] = value_string(
			VALUE_BYTES, source_string(queue->source, packed->data, packed->length));
	shared_put(partial->missing.frame_variables);
}

static void mark_crash_from_exit_status(struct name_queue *queue, struct partial_event *partial)
{
	int signal = engine_status(queue->source->engine).exit_status - 128;

	if (signal != SIGSEGV && signal != SIGBUS)
		return;
	partial->head.flags |= EVENT_FATAL;
	partial->values[FAULT_OUTCOME] = text_value(queue, VALUE_TEXT, "crash");
	partial->values[FAULT_SIGNAL] =
		text_value(queue, VALUE_TEXT, signal == SIGBUS ? "SIGBUS" : "SIGSEGV");
}

static void emit(struct name_queue *queue, struct partial_event *partial)
{
	add_names(queue, partial);
	if (partial->missing.frame_variables)
		add_frame_variables(queue, partial);
	if (partial->missing.exit_status)
		mark_crash_from_exit_status(queue, partial);
	if (!partial->missing.only_if_crash || partial->head.flags & EVENT_FATAL)
		source_emit(queue->source, &partial->head, partial->values, partial->value_count);
}

static const struct string *string_of(struct value value)
{
	return value_is_string(value) ? value.as.string : NULL;
}

static struct waiting_fault *first_of(const struct name_queue *queue)
{
	return &queue->faults.items[queue->faults.count - queue->count];
}

/* Leaves it as a zeroed one, once nothing waits. */
static void reset(struct name_queue *queue)
{
	for (size_t slot = 0; slot < FAULT_SLOT_COUNT; slot++)
		shared_put(string_of(queue->released[slot]));
	vector_free(&queue->faults);
	vector_free(&queue->changes);
	*queue = (struct name_queue){ queue->source };
}

static void drop_first(struct name_queue *queue)
{
	const struct waiting_fault *waiting = first_of(queue);

	shared_put(waiting->head.task);
	shared_put(waiting->head.stack);
	shared_put(waiting->missing.variable);
	shared_put(waiting->missing.pointed);
	if (!--queue->count) {
		reset(queue);
	} else if (queue->count < queue->faults.count / 2) {
		vector_remove(&queue->faults, 0, queue->faults.count - queue->count);
		vector_remove(&queue->changes, 0, queue->changes_done);
		queue->changes_done = 0;
	}
}

static void release_first(struct name_queue *queue)
{
	const struct waiting_fault *waiting = first_of(queue);
	struct partial_event partial;

	for (size_t i = 0; i < waiting->change_count; i++) {
		const struct changed_value *change = &queue->changes.items[queue->changes_done++];

		shared_put(string_of(queue->released[change->slot]));
		queue->released[change->slot] = (struct value){ change->kind, change->as };
	}
	partial.head = waiting->head;
	partial.missing = waiting->missing;
	partial.value_count = waiting->value_count;
	memcpy(partial.values, queue->released, partial.value_count * sizeof(*partial.values));
	emit(queue, &partial);
	drop_first(queue);
}

static void hold(struct name_queue *queue, const struct partial_event *partial)
{
	struct waiting_fault waiting = { partial->head, partial->missing, monotonic_ns(),
					 (uint8_t)partial->value_count };

	for (uint8_t slot = 0; slot < waiting.value_count; slot++) {
		struct value value = partial->values[slot], *before = &queue->added[slot];

		if (value.kind == before->kind && value.as.number == before->as.number)
			continue;
		*before = value;
		shared_get(string_of(value));
		vector_push(&queue->changes,
			    (struct changed_value){ slot, (uint8_t)value.kind, value.as });
		waiting.change_count++;
	}
	shared_get(waiting.head.task);
	shared_get(waiting.head.stack);
	shared_get(waiting.missing.variable);
	shared_get(waiting.missing.pointed);
	vector_push(&queue->faults, waiting);
	queue->count++;
}

static bool first_is_ready(struct name_queue *queue)
{
	return queue->count && is_ready(queue, &first_of(queue)->missing);
}

void name_queue_add(struct name_queue *queue, struct partial_event *partial)
{
	if (!queue->count && is_ready(queue, &partial->missing)) {
		emit(queue, partial);
		return;
	}
	hold(queue, partial);
	if (queue->count > MAX_WAITING)
		release_first(queue);
	/* Emit two for each one added, so that a long queue shrinks while the rings are drained. */
	for (int i = 0; i < 2 && first_is_ready(queue); i++)
		release_first(queue);
}

static bool is_overdue(const struct waiting_fault *waiting, uint64_t timeout_ns)
{
	if (waiting->head.flags & EVENT_FATAL)
		timeout_ns = MAX(timeout_ns, CRASH_TIMEOUT_NS);
	return monotonic_ns() - waiting->added_ns > timeout_ns;
}

void name_queue_release(struct name_queue *queue, uint64_t timeout_ns)
{
	for (size_t i = 0; i < NAME_QUEUE_BATCH && queue->count; i++) {
		if (!first_is_ready(queue) && !is_overdue(first_of(queue), timeout_ns))
			break;
		release_first(queue);
	}
}
