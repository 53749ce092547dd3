#include <ttop/base/units.h>
#include <ttop/callchain/locate.h>
#include <ttop/callchain/symbols.h>
#include <ttop/engine/for_sources.h>

#include "late_names.h"

#define WAITING_MAX 65536
#define SCREEN_TIMEOUT_NS (2 * NS_PER_S)
#define BATCH_TIMEOUT_NS (60 * NS_PER_S)

struct waiting_hit {
	struct waiting_hit *next;
	uint64_t due_ns;
	struct event *event;
	size_t value_count;
	struct wanted_names wanted;
};

/* Mappings that were read before have no files, and their processes may end at any time. */
static void start_holding_files(void *context)
{
	struct engine *engine = context;
	struct threads *threads = engine_threads(engine);
	struct id_list tids = { 0 };

	symbols_want_user_code(engine_symbols(engine));
	if (engine_waiting_command(engine))
		return;
	threads_mark_stale(threads);
	threads_list_targeted(threads, &tids);
	vector_for_each(tid, &tids)
		thread_space(threads_find_tid(threads, *tid));
	vector_free(&tids);
}

int late_names_prepare(struct late_names *queue, const struct layout *layout, struct error *err)
{
	struct engine *engine = queue->source->engine;

	vector_for_each(text, &layout->texts) {
		if (text->meaning.kind != MEANING_USER_SYMBOL)
			continue;
		if (!queue->is_prepared && !engine_options(engine)->max_stack)
			capture_call(engine, start_holding_files, engine);
		queue->is_prepared = true;
		if (text->meaning.may_be_data && engine_follow_data_mappings(engine, err))
			return -1;
	}
	return 0;
}

void late_names_want(struct late_names *queue, struct wanted_names *wanted,
		     const struct layout *layout, struct thread *thread, const struct value *values)
{
	vector_for_each(text, &layout->texts) {
		if (text->meaning.kind != MEANING_USER_SYMBOL || text->slot == NO_SLOT ||
		    wanted->count == LATE_NAMES_MAX)
			continue;

		struct symbols *symbols = engine_symbols(queue->source->engine);
		const struct address_space *space = thread_space(thread);
		uint64_t address = values[text->field->slot].as.number;
		const struct mapping *mapping = address_space_find(space, address);
		const struct location *location =
			(int64_t)address < 0 ? location_in_kernel(symbols, address, false) :
			mapping && mapping->file ?
					       location_of_code(symbols, space, address, false) :
					       location_of_data(symbols, space, address);

		wanted->items[wanted->count].slot = text->slot;
		wanted->items[wanted->count].location = location;
		wanted->count += location != NULL;
	}
}

static bool are_named(const struct wanted_names *wanted)
{
	for (size_t i = 0; i < wanted->count; i++)
		if (!location_is_named(wanted->items[i].location))
			return false;
	return true;
}

static void emit_named(struct source *source, const struct wanted_names *wanted,
		       const struct event *head, struct value *values, size_t count)
{
	struct buffer text = { 0 };

	for (size_t i = 0; i < wanted->count; i++) {
		const struct location *location = wanted->items[i].location;

		if (!location_is_named(location) ||
		    !location->names[location->name_count - 1].symbol)
			continue;
		buffer_clear(&text);
		buffer_add_text(&text, location->names[location->name_count - 1].symbol);
		if (location->symbol_offset) {
			buffer_add_char(&text, '+');
			buffer_add_hex(&text, location->symbol_offset);
		}
		values[wanted->items[i].slot] =
			value_string(VALUE_STRING, source_string(source, text.data, text.length));
	}
	buffer_free(&text);
	source_emit(source, head, values, count);
}

static void release_first(struct late_names *queue)
{
	struct waiting_hit *hit = queue->first;
	struct value values[EVENT_MAX_VALUES];

	for (size_t slot = 0; slot < hit->value_count; slot++)
		values[slot] = event_value(hit->event, slot);
	emit_named(queue->source, &hit->wanted, hit->event, values, hit->value_count);
	for (size_t i = 0; i < hit->wanted.count; i++)
		shared_put(hit->wanted.items[i].location);
	queue->first = hit->next;
	queue->count--;
	event_free(hit->event);
	free(hit);
}

void late_names_emit(struct late_names *queue, const struct wanted_names *wanted,
		     const struct event *head, struct value *values, size_t count)
{
	if (!queue->first && are_named(wanted)) {
		emit_named(queue->source, wanted, head, values, count);
		return;
	}

	bool interactive = engine_options(queue->source->engine)->interactive;
	struct waiting_hit *hit = xnew(struct waiting_hit);

	*hit = (struct waiting_hit){ NULL,
				     monotonic_ns() +
					     (interactive ? SCREEN_TIMEOUT_NS : BATCH_TIMEOUT_NS),
				     event_make(head, values, count), count, *wanted };
	for (size_t i = 0; i < wanted->count; i++)
		shared_get(wanted->items[i].location);
	*(queue->first ? &queue->last->next : &queue->first) = hit;
	queue->last = hit;
	if (++queue->count > WAITING_MAX)
		release_first(queue);
}

void late_names_release(struct late_names *queue)
{
	while (queue->first &&
	       (are_named(&queue->first->wanted) || monotonic_ns() > queue->first->due_ns))
		release_first(queue);
}

struct draining {
	struct late_names *queue;
	size_t left;
};

static void drain(void *context)
{
	struct draining *draining = context;

	late_names_release(draining->queue);
	draining->left = draining->queue->count;
}

void late_names_finish(struct late_names *queue)
{
	struct engine *engine = queue->source->engine;
	struct draining draining = { queue, queue->is_prepared };
	uint64_t changes = 0;

	while (draining.left) {
		capture_call(engine, drain, &draining);
		capture_flush(engine);
		if (draining.left)
			changes = engine_wait_for_change(engine, changes,
							 monotonic_ns() + 10 * NS_PER_MS);
	}
}
