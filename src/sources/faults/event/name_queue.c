#include "name_queue.h"

#include <signal.h>
#include <ttop/base/units.h>
#include <ttop/engine/for_sources.h>

#include "packed.h"

#define MAX_WAITING 131072
/* A crash waits longer, because its faulting instruction is the most wanted detail. */
#define CRASH_TIMEOUT_NS (15 * NS_PER_S)

struct waiting_fault {
	struct waiting_fault *next;
	uint64_t added_ns;
	struct event *event;
	char missing[]; /* a struct missing_names, as far as its pointers are used */
};

struct value *partial_event_extend(struct partial_event *partial)
{
	while (partial->value_count < FAULT_SLOT_COUNT)
		partial->values[partial->value_count++] = (struct value){ VALUE_NONE };
	return partial->values;
}

static size_t used_size(const struct missing_names *missing)
{
	return offsetof(struct missing_names, pointers) +
	       missing->pointer_count * sizeof(missing->pointers[0]);
}

static bool has_names(const struct location *location)
{
	return location && location_is_named(location);
}

static bool is_ready(struct name_queue *queue, const struct missing_names *missing)
{
	if ((missing->variable && !has_names(missing->variable)) ||
	    (missing->code && !has_names(missing->code)) ||
	    (missing->frame_variables && !variables_result(missing->frame_variables)))
		return false;
	for (size_t i = 0; i < missing->pointer_count; i++)
		if (!has_names(missing->pointers[i].location))
			return false;
	return !missing->exit_status || !engine_status(queue->source->engine).command;
}

static const char *symbol_of(const struct location *location)
{
	return has_names(location) ? location->names[location->name_count - 1].symbol : NULL;
}

static struct value text_value(struct name_queue *queue, enum value_kind kind, const char *text)
{
	return value_string(kind, source_string(queue->source, text, strlen(text)));
}

static struct value take_scratch(struct name_queue *queue)
{
	size_t length = queue->scratch.length;

	buffer_clear(&queue->scratch);
	return value_string(VALUE_BYTES,
			    length ? source_string(queue->source, queue->scratch.data, length) :
				     NULL);
}

static void add_names(struct name_queue *queue, struct partial_event *partial)
{
	const struct missing_names *missing = &partial->missing;
	const struct location_code *code = has_names(missing->code) ? missing->code->code : NULL;
	const char *variable = symbol_of(missing->variable);

	if (variable) {
		partial->values[FAULT_SYMBOL] = text_value(queue, VALUE_STRING, variable);
		partial->values[FAULT_SYMBOL_OFFSET] =
			value_number(VALUE_HEX, missing->variable->symbol_offset);
	}
	if (code) {
		struct packed_code packed = { (uint8_t)code->abi, code->begins_function,
					      code->before };

		buffer_add(&queue->scratch, &packed, sizeof(packed));
		buffer_add(&queue->scratch, code->bytes, code->size);
		partial->values[FAULT_CODE] = take_scratch(queue);
	}
	for (size_t i = 0; i < missing->pointer_count; i++) {
		const struct frame *pointer = &missing->pointers[i];
		const char *symbol = symbol_of(pointer->location);

		if (symbol)
			pack_place(&queue->scratch, pointer->address, pointer->address + 1,
				   pointer->location->symbol_offset, symbol);
	}
	partial->values[FAULT_POINTED_SYMBOLS] = take_scratch(queue);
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

static void release_first(struct name_queue *queue)
{
	struct waiting_fault *waiting = queue->first;
	const struct missing_names *missing = (const void *)waiting->missing;
	struct partial_event partial;

	partial.head = *waiting->event;
	partial.value_count = MAX(event_value_count(waiting->event), (size_t)FAULT_FIRST_REGISTER);
	for (size_t slot = 0; slot < partial.value_count; slot++)
		partial.values[slot] = event_value(waiting->event, slot);
	memcpy(&partial.missing, missing, used_size(missing));
	emit(queue, &partial);

	shared_put(missing->variable);
	shared_put(missing->code);
	for (size_t i = 0; i < missing->pointer_count; i++)
		shared_put(missing->pointers[i].location);
	queue->first = waiting->next;
	queue->count--;
	event_free(waiting->event);
	free(waiting);
}

static void hold(struct name_queue *queue, const struct partial_event *partial)
{
	const struct missing_names *missing = &partial->missing;
	struct waiting_fault *waiting = xmalloc(sizeof(*waiting) + used_size(missing));
	struct event *packed =
		(void *)buffer_reserve(&queue->scratch, event_size(partial->value_count));

	event_pack(packed, &partial->head, partial->values, partial->value_count);
	waiting->event = event_copy(packed);
	waiting->added_ns = monotonic_ns();
	waiting->next = NULL;
	memcpy(waiting->missing, missing, used_size(missing));
	shared_get(missing->variable);
	shared_get(missing->code);
	for (size_t i = 0; i < missing->pointer_count; i++)
		shared_get(missing->pointers[i].location);
	*(queue->first ? &queue->last->next : &queue->first) = waiting;
	queue->last = waiting;
	queue->count++;
}

static bool first_is_ready(struct name_queue *queue)
{
	return queue->first && is_ready(queue, (const void *)queue->first->missing);
}

void name_queue_add(struct name_queue *queue, struct partial_event *partial)
{
	if (!queue->first && is_ready(queue, &partial->missing)) {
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
	if (waiting->event->flags & EVENT_FATAL)
		timeout_ns = MAX(timeout_ns, CRASH_TIMEOUT_NS);
	return monotonic_ns() - waiting->added_ns > timeout_ns;
}

void name_queue_release(struct name_queue *queue, uint64_t timeout_ns)
{
	for (size_t i = 0; i < NAME_QUEUE_BATCH && queue->first; i++) {
		if (!first_is_ready(queue) && !is_overdue(queue->first, timeout_ns))
			break;
		release_first(queue);
	}
}

void name_queue_free(struct name_queue *queue)
{
	buffer_free(&queue->scratch);
}
