#include "dictionary.h"

#include <ttop/base/hash.h>
#include <ttop/engine/source.h>

#define KNOWN_OBJECTS 16384

_Static_assert(sizeof(struct credentials) == 288, "recordings hold credentials in this layout");

struct word {
	uint64_t id;
	size_t length;
	char bytes[];
};

/*
 * Caches an object's id by its address. A reference keeps that address from being reused. Stacks
 * are too large to be kept for that, so their hash tells them from a successor.
 */
struct known_object {
	const void *object;
	uint64_t id;
};

struct known_stack {
	uintptr_t address;
	uint64_t hash, id;
};

static struct known_object *place_of(struct dictionary *dictionary, const void *object)
{
	if (!dictionary->known)
		dictionary->known = xcalloc(KNOWN_OBJECTS, sizeof(*dictionary->known));
	return &dictionary->known[(hash_add(0, (uintptr_t)object) >> 16) % KNOWN_OBJECTS];
}

static uint64_t recall(struct dictionary *dictionary, const void *object)
{
	const struct known_object *known = place_of(dictionary, object);

	return known->object == object ? known->id : 0;
}

static uint64_t remember(struct dictionary *dictionary, const void *object, uint64_t id)
{
	struct known_object *known = place_of(dictionary, object);

	shared_put(known->object);
	*known = (struct known_object){ shared_get(object), id };
	return id;
}

/* Finds or adds the entry for these bytes. A new one has the id 0. */
static struct word *look_up(struct map *words, const char *bytes, size_t length)
{
	uint64_t key = hash_bytes(bytes, length);
	struct word *word;

	for (; (word = map_get(words, key)); key++)
		if (word->length == length && !memcmp(word->bytes, bytes, length))
			return word;
	word = xcalloc(1, sizeof(*word) + length);
	word->length = length;
	memcpy(word->bytes, bytes, length);
	map_put(words, key, word);
	return word;
}

static struct buffer *begin_body(struct dictionary *dictionary, enum definition_kind kind)
{
	buffer_clear(&dictionary->kinds[kind].body);
	return &dictionary->kinds[kind].body;
}

static uint64_t define(struct dictionary *dictionary, enum definition_kind kind, size_t text_bytes)
{
	const struct buffer *body = &dictionary->kinds[kind].body;

	put_number(&dictionary->pending, kind);
	put_bytes(&dictionary->pending, body->data, body->length);
	if (kind != DEFINITION_TYPE)
		dictionary->weight += definition_weight(kind, body->length, text_bytes);
	return ++dictionary->kinds[kind].count;
}

static struct word *define_once(struct dictionary *dictionary, enum definition_kind kind,
				size_t text_bytes)
{
	const struct buffer *body = &dictionary->kinds[kind].body;
	struct word *word = look_up(&dictionary->kinds[kind].words, body->data, body->length);

	if (!word->id)
		word->id = define(dictionary, kind, text_bytes);
	return word;
}

static size_t common_prefix(const struct word *a, const struct word *b)
{
	size_t length = 0, limit = MIN(MIN(a->length, b->length), STRING_MAX_PREFIX);

	while (length < limit && a->bytes[length] == b->bytes[length])
		length++;
	return length;
}

static uint64_t bytes_id(struct dictionary *dictionary, const char *bytes, size_t length,
			 uint64_t similar)
{
	struct word *word = look_up(&dictionary->kinds[DEFINITION_STRING].words, bytes,
				    MIN(length, STRING_MAX_BYTES));

	if (word->id)
		return word->id;

	struct buffer *body = begin_body(dictionary, DEFINITION_STRING);
	size_t prefix = similar ? common_prefix(word, dictionary->strings.items[similar - 1]) : 0;

	put_number(body, prefix);
	if (prefix)
		put_number(body, dictionary->strings.count - similar);
	buffer_add(body, word->bytes + prefix, word->length - prefix);
	vector_push(&dictionary->strings, word);
	word->id = define(dictionary, DEFINITION_STRING, word->length);
	return word->id;
}

uint64_t dictionary_string(struct dictionary *dictionary, const struct string *string,
			   uint64_t similar)
{
	uint64_t id = recall(dictionary, string);

	if (id || !string)
		return id;
	return remember(dictionary, string,
			bytes_id(dictionary, string->text, string->length, similar));
}

static uint64_t text_id(struct dictionary *dictionary, const char *text, size_t *text_bytes)
{
	if (!text)
		return 0;
	*text_bytes += strlen(text);
	return bytes_id(dictionary, text, strlen(text), 0);
}

static void put_code(struct buffer *body, const struct location_code *code)
{
	put_bytes(body, code ? code->bytes : NULL, code ? code->size : 0);
	if (!code || !code->size)
		return;
	put_number(body, code->abi);
	put_number(body, code->before);
	put_number(body, code->begins_function);
}

static uint64_t location_id(struct dictionary *dictionary, const struct location *location)
{
	uint64_t id = recall(dictionary, location);

	if (id)
		return id;

	struct buffer *body = begin_body(dictionary, DEFINITION_LOCATION);
	bool named = location_is_named(location);
	size_t count = named ? MIN(location->name_count, LOCATION_MAX_NAMES) : 0, text_bytes = 0;

	put_number(body, text_id(dictionary, location->object, &text_bytes));
	put_number(body, location->offset);
	put_number(body, location->kernel);
	put_number(body, named ? location->symbol_offset : 0);
	put_number(body, count);
	for (size_t i = 0; i < count; i++) {
		const struct location_name *name = &location->names[i];

		put_number(body, text_id(dictionary, name->symbol, &text_bytes));
		put_number(body, text_id(dictionary, name->file, &text_bytes));
		put_number(body, name->line);
		put_number(body, name->inlined);
	}
	put_code(body, named ? location->code : NULL);
	if (location->language)
		put_number(body, location->language);
	return remember(dictionary, location,
			define_once(dictionary, DEFINITION_LOCATION, text_bytes)->id);
}

uint64_t dictionary_stack(struct dictionary *dictionary, const struct stack *stack)
{
	if (!stack)
		return 0;
	if (!dictionary->stacks)
		dictionary->stacks = xcalloc(KNOWN_OBJECTS, sizeof(*dictionary->stacks));

	struct known_stack *known = &dictionary->stacks[stack->shared.hash % KNOWN_OBJECTS];

	if (known->address == (uintptr_t)stack && known->hash == stack->shared.hash)
		return known->id;

	struct buffer *body = begin_body(dictionary, DEFINITION_STACK);
	uint64_t last_bias = 0;

	put_number(body, stack->end);
	put_number(body, stack->depth);
	for (const struct frame *frame = stack->frames; frame < stack->frames + stack->depth;
	     frame++) {
		uint64_t bias = frame->address - frame->location->offset;

		put_number(body, location_id(dictionary, location_latest(frame->location)));
		put_difference(body, bias - last_bias);
		last_bias = bias;
	}
	*known = (struct known_stack){ (uintptr_t)stack, stack->shared.hash,
				       define_once(dictionary, DEFINITION_STACK, 0)->id };
	return known->id;
}

uint64_t dictionary_task(struct dictionary *dictionary, const struct task *task)
{
	uint64_t id = recall(dictionary, task);

	if (id || !task)
		return id;

	struct buffer *body = begin_body(dictionary, DEFINITION_TASK);

	put_number(body, (uint32_t)task->pid);
	put_number(body, (uint32_t)task->tid);
	put_number(body, task->uid);
	put_bytes(body, task->comm, strnlen(task->comm, COMM_SIZE - 1));
	put_number(body, dictionary_string(dictionary, task->command_line, 0));
	put_number(body, dictionary_string(dictionary, task->parents, 0));
	put_number(body, dictionary_string(dictionary, task->cgroup, 0));
	put_number(body, dictionary_string(dictionary, task->credentials, 0));
	if (task->containers)
		put_number(body, dictionary_string(dictionary, task->containers, 0));
	return remember(dictionary, task, define_once(dictionary, DEFINITION_TASK, 0)->id);
}

static void put_name(struct buffer *out, const char *name)
{
	put_bytes(out, name, name ? strnlen(name, NAME_MAX_BYTES) : 0);
}

static uint64_t type_id(struct dictionary *dictionary, const struct event_type *type)
{
	struct word *word = map_get(&dictionary->types, (uintptr_t)type);

	if (word)
		return word->id;

	struct buffer *body = begin_body(dictionary, DEFINITION_TYPE);
	size_t count = MIN(type->field_count, TYPE_MAX_FIELDS);

	put_number(body, type->source->id);
	put_name(body, type->kind);
	put_name(body, type->name);
	put_number(body, count);
	for (const struct field *field = type->fields; count--; field++) {
		put_name(body, field->name);
		put_name(body, field->group);
		put_number(body, field->slot);
		put_number(body, field->flags);
	}
	word = define_once(dictionary, DEFINITION_TYPE, 0);
	map_put(&dictionary->types, (uintptr_t)type, word);
	return word->id;
}

static struct written_shape *find_shape(struct dictionary *dictionary, const struct event *event)
{
	struct buffer *body = begin_body(dictionary, DEFINITION_SHAPE);
	size_t count = event_value_count(event);

	put_number(body, type_id(dictionary, event->type));
	put_number(body, event->flags);
	put_number(body, count);
	for (size_t slot = 0; slot < count; slot++)
		buffer_add_char(body, (char)event_value(event, slot).kind);

	uint64_t id = define_once(dictionary, DEFINITION_SHAPE, 0)->id;
	struct written_shape *shape = map_get(&dictionary->shapes, id);

	if (!shape) {
		shape = xcalloc(1, sizeof(*shape) +
					   (COLUMN_FIRST_VALUE + count) * sizeof(*shape->columns));
		shape->id = id;
		map_put(&dictionary->shapes, id, shape);
	}
	return shape;
}

struct written_shape *dictionary_shape(struct dictionary *dictionary, const struct event *event)
{
	size_t layout_size = 1 + event_value_count(event);
	struct written_shape **recent =
		&dictionary->recent_shapes[hash_add(event->type->id,
						    (size_t)event->flags << 16 | layout_size << 8) %
					   RECENT_SHAPES];
	struct written_shape *shape = *recent;

	if (shape && shape->type == event->type && shape->flags == event->flags &&
	    !memcmp(shape->layout, event_layout(event), layout_size))
		return shape;
	shape = *recent = find_shape(dictionary, event);
	shape->type = event->type;
	shape->flags = event->flags;
	memcpy(shape->layout, event_layout(event), layout_size);
	return shape;
}

static void forget_kind(struct dictionary *dictionary, enum definition_kind kind)
{
	map_free(&dictionary->kinds[kind].words, free);
	buffer_free(&dictionary->kinds[kind].body);
	dictionary->kinds[kind].count = 0;
}

void dictionary_forget(struct dictionary *dictionary)
{
	for (int kind = DEFINITION_TYPE + 1; kind < DEFINITION_KIND_END; kind++)
		forget_kind(dictionary, kind);
	for (size_t i = 0; dictionary->known && i < KNOWN_OBJECTS; i++)
		shared_put(dictionary->known[i].object);
	free(dictionary->known);
	free(dictionary->stacks);
	dictionary->known = NULL;
	dictionary->stacks = NULL;
	map_free(&dictionary->shapes, free);
	memset(dictionary->recent_shapes, 0, sizeof(dictionary->recent_shapes));
	vector_free(&dictionary->strings);
	dictionary->weight = 0;
}

void dictionary_free(struct dictionary *dictionary)
{
	dictionary_forget(dictionary);
	forget_kind(dictionary, DEFINITION_TYPE);
	map_free(&dictionary->types, NULL);
	buffer_free(&dictionary->pending);
}
