#include "outbox.h"

#include <signal.h>
#include <ttop/base/units.h>
#include <ttop/engine/for_sources.h>

#include "packed.h"

#define MAX_WAITING 131072
/* A crash comes once, and its instruction is what the user came for. */
#define CRASH_PATIENCE_NS (15 * NS_PER_S)

struct waiting_fault {
	struct waiting_fault *next;
	uint64_t added_ns;
	struct event *event;
	char missing[]; /* a struct missing_names, as far as its pointers are used */
};

static size_t used_size(const struct missing_names *missing)
{
	return offsetof(struct missing_names, pointers) +
	       missing->pointer_count * sizeof(missing->pointers[0]);
}

static bool has_names(const struct location *location)
{
	return location && location_is_named(location);
}

static bool is_ready(struct outbox *outbox, const struct missing_names *missing)
{
	if ((missing->variable && !has_names(missing->variable)) ||
	    (missing->code && !has_names(missing->code)))
		return false;
	for (size_t i = 0; i < missing->pointer_count; i++)
		if (!has_names(missing->pointers[i].location))
			return false;
	return !missing->exit_status || !engine_status(outbox->source->engine).command;
}

static const char *symbol_of(const struct location *location)
{
	return has_names(location) ? location->names[location->name_count - 1].symbol : NULL;
}

static struct value text_value(struct outbox *outbox, enum value_kind kind, const char *text)
{
	return value_string(kind, source_string(outbox->source, text, strlen(text)));
}

static struct value take_scratch(struct outbox *outbox)
{
	size_t length = outbox->scratch.length;

	buffer_clear(&outbox->scratch);
	return value_string(VALUE_BYTES,
			    length ? source_string(outbox->source, outbox->scratch.data, length) :
				     NULL);
}

static void add_names(struct outbox *outbox, struct draft *draft)
{
	const struct missing_names *missing = &draft->missing;
	const struct location_code *code = has_names(missing->code) ? missing->code->code : NULL;
	const char *variable = symbol_of(missing->variable);

	if (variable) {
		draft->values[FAULT_SYMBOL] = text_value(outbox, VALUE_STRING, variable);
		draft->values[FAULT_SYMBOL_OFFSET] =
			value_number(VALUE_HEX, missing->variable->symbol_offset);
	}
	if (code) {
		struct packed_code packed = { (uint8_t)code->abi, code->begins_function,
					      code->before };

		buffer_add(&outbox->scratch, &packed, sizeof(packed));
		buffer_add(&outbox->scratch, code->bytes, code->size);
		draft->values[FAULT_CODE] = take_scratch(outbox);
	}
	for (size_t i = 0; i < missing->pointer_count; i++) {
		const struct frame *pointer = &missing->pointers[i];
		const char *symbol = symbol_of(pointer->location);

		if (symbol)
			pack_place(&outbox->scratch, pointer->address, pointer->address + 1,
				   pointer->location->symbol_offset, symbol);
	}
	draft->values[FAULT_POINTED_SYMBOLS] = take_scratch(outbox);
}

static void judge_by_exit_status(struct outbox *outbox, struct draft *draft)
{
	int signal = engine_status(outbox->source->engine).exit_status - 128;

	if (signal != SIGSEGV && signal != SIGBUS)
		return;
	draft->head.flags |= EVENT_FATAL;
	draft->values[FAULT_OUTCOME] = text_value(outbox, VALUE_TEXT, "crash");
	draft->values[FAULT_SIGNAL] =
		text_value(outbox, VALUE_TEXT, signal == SIGBUS ? "SIGBUS" : "SIGSEGV");
}

static void emit(struct outbox *outbox, struct draft *draft)
{
	add_names(outbox, draft);
	if (draft->missing.exit_status)
		judge_by_exit_status(outbox, draft);
	if (!draft->missing.only_if_crash || draft->head.flags & EVENT_FATAL)
		source_emit(outbox->source, &draft->head, draft->values, draft->value_count);
}

static void release_first(struct outbox *outbox)
{
	struct waiting_fault *waiting = outbox->first;
	const struct missing_names *missing = (const void *)waiting->missing;
	struct draft draft;

	draft.head = *waiting->event;
	draft.value_count = MAX(event_value_count(waiting->event), (size_t)FAULT_FIRST_REGISTER);
	for (size_t slot = 0; slot < draft.value_count; slot++)
		draft.values[slot] = event_value(waiting->event, slot);
	memcpy(&draft.missing, missing, used_size(missing));
	emit(outbox, &draft);

	shared_put(missing->variable);
	shared_put(missing->code);
	for (size_t i = 0; i < missing->pointer_count; i++)
		shared_put(missing->pointers[i].location);
	outbox->first = waiting->next;
	outbox->count--;
	event_free(waiting->event);
	free(waiting);
}

static void hold(struct outbox *outbox, const struct draft *draft)
{
	const struct missing_names *missing = &draft->missing;
	struct waiting_fault *waiting = xmalloc(sizeof(*waiting) + used_size(missing));
	struct event *packed =
		(void *)buffer_reserve(&outbox->scratch, event_size(draft->value_count));

	event_pack(packed, &draft->head, draft->values, draft->value_count);
	waiting->event = event_copy(packed);
	waiting->added_ns = monotonic_ns();
	waiting->next = NULL;
	memcpy(waiting->missing, missing, used_size(missing));
	shared_get(missing->variable);
	shared_get(missing->code);
	for (size_t i = 0; i < missing->pointer_count; i++)
		shared_get(missing->pointers[i].location);
	*(outbox->first ? &outbox->last->next : &outbox->first) = waiting;
	outbox->last = waiting;
	outbox->count++;
}

static bool first_is_ready(struct outbox *outbox)
{
	return outbox->first && is_ready(outbox, (const void *)outbox->first->missing);
}

void outbox_add(struct outbox *outbox, struct draft *draft)
{
	if (!outbox->first && is_ready(outbox, &draft->missing)) {
		emit(outbox, draft);
		return;
	}
	hold(outbox, draft);
	if (outbox->count > MAX_WAITING)
		release_first(outbox);
	/* Two for each new one: a long queue shrinks without a pause in draining the rings. */
	for (int i = 0; i < 2 && first_is_ready(outbox); i++)
		release_first(outbox);
}

static bool is_overdue(const struct waiting_fault *waiting, uint64_t patience_ns)
{
	if (waiting->event->flags & EVENT_FATAL)
		patience_ns = MAX(patience_ns, CRASH_PATIENCE_NS);
	return monotonic_ns() - waiting->added_ns > patience_ns;
}

void outbox_release(struct outbox *outbox, uint64_t patience_ns)
{
	for (size_t i = 0; i < OUTBOX_BATCH && outbox->first; i++) {
		if (!first_is_ready(outbox) && !is_overdue(outbox->first, patience_ns))
			break;
		release_first(outbox);
	}
}

void outbox_free(struct outbox *outbox)
{
	buffer_free(&outbox->scratch);
}
