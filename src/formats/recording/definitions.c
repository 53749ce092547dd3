#include "definitions.h"

#include <ttop/base/escape.h>

static bool add_weight(struct definitions *definitions, enum definition_kind kind, size_t length,
		       size_t text_bytes)
{
	size_t *weight =
		kind == DEFINITION_TYPE ? &definitions->types_weight : &definitions->weight;

	*weight += definition_weight(kind, length, text_bytes);
	definitions->too_heavy |= *weight > DEFINITIONS_MAX_WEIGHT;
	return !definitions->too_heavy;
}

static const void *take_reference(struct definitions *definitions, enum definition_kind kind,
				  struct span *body)
{
	return definitions_get(definitions, kind, take_number(body), body);
}

/* Names reach JSON and the terminal unescaped. An empty one is NULL. */
static const char *take_name(struct span *body, struct name_list *owner)
{
	struct span bytes = take_bytes(body, NAME_MAX_BYTES);
	size_t length = span_length(&bytes);

	if (!length)
		return NULL;

	char *name = xcalloc(1, length + 1);

	for (size_t i = 0; i < length; i++) {
		unsigned char c = bytes.at[i];

		name[i] = (char)(c < ' ' || c > '~' || c == '"' || c == '\\' ? '?' : c);
	}
	vector_push(owner, name);
	return name;
}

static const void *parse_type(struct definitions *definitions, struct span *body)
{
	const struct event_type *type = NULL;
	struct event_type model = { 0 };
	struct name_list names = { 0 };
	VECTOR(struct field) fields = { 0 };
	uint64_t source = take_number(body);

	model.kind = take_name(body, &names);
	model.name = take_name(body, &names);
	for (size_t left = take_up_to(body, TYPE_MAX_FIELDS); left && !body->bad; left--) {
		struct field field = { .name = take_name(body, &names) };

		field.group = take_name(body, &names);
		field.slot = (uint8_t)take_up_to(body, UINT8_MAX);
		field.flags = (uint8_t)take_number(body);
		if (!field.name)
			span_fail(body);
		vector_push(&fields, field);
	}
	model.fields = fields.items;
	model.field_count = fields.count;
	if (!model.kind)
		span_fail(body);
	if (!body->bad)
		type = definitions->resolve_type(definitions->context, source, &model);
	vector_free(&fields);
	name_list_free(&names);
	return type;
}

static const void *parse_shape(struct definitions *definitions, struct span *body)
{
	uint64_t type_id = take_number(body);
	const struct event_type *type =
		definitions_get(definitions, DEFINITION_TYPE, type_id, body);
	uint16_t flags = (uint16_t)take_number(body);
	struct span kinds = take_bytes(body, EVENT_MAX_VALUES);
	size_t count = span_length(&kinds), columns = COLUMN_FIRST_VALUE + count;

	if (!type_id || (flags & EVENT_GAP && (!count || kinds.at[GAP_COUNT] >= VALUE_TEXT)))
		span_fail(body);
	if (body->bad)
		return NULL;

	struct read_shape *shape = xcalloc(1, sizeof(*shape) + columns * sizeof(uint64_t) + count);

	shape->type = type;
	shape->flags = flags;
	shape->count = (uint8_t)count;
	shape->kinds = (uint8_t *)(shape->columns + columns);
	for (size_t i = 0; i < count; i++)
		shape->kinds[i] = kinds.at[i] < VALUE_KIND_COUNT ? kinds.at[i] : VALUE_NONE;
	return shape;
}

static const void *parse_string(struct definitions *definitions, struct span *body)
{
	size_t prefix = take_up_to(body, STRING_MAX_PREFIX);
	size_t defined = definitions->tables[DEFINITION_STRING].count;
	const struct string *similar = NULL, *string;
	struct buffer bytes = { 0 };

	if (prefix)
		similar = definitions_get(definitions, DEFINITION_STRING,
					  defined - take_up_to(body, defined), body);
	if (body->bad || (prefix && (!similar || similar->length < prefix)) ||
	    prefix + span_length(body) > STRING_MAX_BYTES ||
	    !add_weight(definitions, DEFINITION_STRING, 0, prefix + span_length(body))) {
		span_fail(body);
		return NULL;
	}
	if (similar)
		buffer_add(&bytes, similar->text, prefix);
	buffer_add(&bytes, body->at, span_length(body));
	string = string_alloc(bytes.data, bytes.length);
	buffer_free(&bytes);
	vector_push(&definitions->printable, NULL);
	return string;
}

static const char *take_text(struct definitions *definitions, struct span *body, size_t *text_bytes)
{
	const struct string *string = take_reference(definitions, DEFINITION_STRING, body);

	*text_bytes += string ? string->length : 0;
	return string_text(string);
}

/* NULL if there is none, or it is for a machine that this ttop does not know. */
static struct location_code *take_code(struct span *body)
{
	struct span bytes = take_bytes(body, UINT16_MAX);
	size_t size = span_length(&bytes);

	if (!size)
		return NULL;

	uint64_t abi = take_number(body), before = take_up_to(body, size);
	bool begins_function = take_number(body) & 1;

	if (abi > ABI_ARM32)
		return NULL;

	struct location_code *code = xcalloc(1, sizeof(*code) + size);

	code->abi = (enum abi)abi;
	code->size = (uint16_t)size;
	code->before = (uint16_t)before;
	code->begins_function = begins_function;
	memcpy(code->bytes, bytes.at, size);
	return code;
}

/* Machine code has no such field. A language that this ttop does not know counts as none. */
static enum language take_language(struct span *body)
{
	uint64_t language = span_length(body) ? take_number(body) : LANGUAGE_NONE;

	return language < LANGUAGE_COUNT ? (enum language)language : LANGUAGE_NONE;
}

static const void *parse_location(struct definitions *definitions, struct span *body)
{
	size_t length = span_length(body), text_bytes = 0;
	struct location model = { .object = take_text(definitions, body, &text_bytes) };
	const struct location *location = NULL;

	model.offset = take_number(body);
	model.kernel = take_number(body) & 1;
	model.symbol_offset = take_number(body);

	size_t count = take_up_to(body, MIN(LOCATION_MAX_NAMES, length));
	struct location_name *names = xcalloc(count + 1, sizeof(*names));

	for (size_t i = 0; i < count; i++) {
		names[i].symbol = take_text(definitions, body, &text_bytes);
		names[i].file = take_text(definitions, body, &text_bytes);
		names[i].line = (uint32_t)take_up_to(body, UINT32_MAX);
		names[i].inlined = take_number(body) & 1;
	}
	model.code = take_code(body);
	model.language = (uint8_t)take_language(body);
	model.names = names;
	model.name_count = (uint32_t)MAX(count, 1);
	if (!add_weight(definitions, DEFINITION_LOCATION, length, text_bytes))
		span_fail(body);
	if (!body->bad)
		location = location_alloc_named(&model);
	free((void *)model.code);
	free(names);
	return location;
}

static const void *parse_stack(struct definitions *definitions, struct span *body)
{
	uint64_t end = take_number(body), bias = 0;
	size_t limit = MIN(STACK_MAX_FRAMES, span_length(body)), depth = take_up_to(body, limit);
	struct frame *frames = xcalloc(depth + 1, sizeof(*frames));
	const struct stack *stack = NULL;

	for (size_t i = 0; i < depth && !body->bad; i++) {
		frames[i].location = take_reference(definitions, DEFINITION_LOCATION, body);
		bias += take_difference(body);
		if (frames[i].location)
			frames[i].address = frames[i].location->offset + bias;
		else
			span_fail(body);
	}
	if (!body->bad)
		stack = shared_get(stack_intern(&definitions->stacks, frames, depth,
						end < STACK_END_COUNT ? (enum stack_end)end :
									STACK_UNREADABLE));
	intern_collect(&definitions->stacks);
	free(frames);
	return stack;
}

static const void *parse_task(struct definitions *definitions, struct span *body)
{
	struct task model = { .pid = (pid_t)take_up_to(body, UINT32_MAX) };

	model.tid = (pid_t)take_up_to(body, UINT32_MAX);
	model.uid = (uid_t)take_up_to(body, UINT32_MAX);

	struct span comm = take_bytes(body, NAME_MAX_BYTES);

	memcpy(model.comm, comm.at, MIN(span_length(&comm), COMM_SIZE - 1));
	model.command_line = take_reference(definitions, DEFINITION_STRING, body);
	model.parents = take_reference(definitions, DEFINITION_STRING, body);
	model.cgroup = take_reference(definitions, DEFINITION_STRING, body);
	model.credentials = take_reference(definitions, DEFINITION_STRING, body);
	if (span_length(body))
		model.containers = take_reference(definitions, DEFINITION_STRING, body);
	return body->bad ? NULL : task_alloc(&model);
}

/* A parser marks @body as bad and returns NULL. One that copies text counts its memory itself. */
static const struct parser {
	const void *(*parse)(struct definitions *definitions, struct span *body);
	bool copies_text;
} parsers[DEFINITION_KIND_END] = {
	[DEFINITION_TYPE] = { parse_type },
	[DEFINITION_SHAPE] = { parse_shape },
	[DEFINITION_STRING] = { parse_string, true },
	[DEFINITION_LOCATION] = { parse_location, true },
	[DEFINITION_STACK] = { parse_stack },
	[DEFINITION_TASK] = { parse_task },
};

bool definitions_add(struct definitions *definitions, struct span payload)
{
	while (span_length(&payload)) {
		uint64_t kind = take_number(&payload);
		struct span body = take_bytes(&payload, BLOCK_MAX_BYTES);

		if (body.bad)
			return false;
		if (!kind || kind >= DEFINITION_KIND_END)
			continue;
		if (!parsers[kind].copies_text &&
		    !add_weight(definitions, (enum definition_kind)kind, span_length(&body), 0))
			return false;

		const void *object = parsers[kind].parse(definitions, &body);

		if (body.bad)
			return false;
		vector_push(&definitions->tables[kind], object);
	}
	return true;
}

const struct string *definitions_printable(struct definitions *definitions, uint64_t id)
{
	const struct string *string = definitions->tables[DEFINITION_STRING].items[id - 1];
	const struct string **printable = &definitions->printable.items[id - 1];
	struct buffer text = { 0 };

	if (*printable)
		return *printable;
	escape_message(&text, string->text);
	if (text.length == string->length && !memcmp(buffer_text(&text), string->text, text.length))
		*printable = shared_get(string);
	else
		*printable = string_alloc(text.data, text.length);
	buffer_free(&text);
	return *printable;
}

void definitions_forget(struct definitions *definitions)
{
	for (int kind = DEFINITION_TYPE + 1; kind < DEFINITION_KIND_END; kind++) {
		vector_for_each(object, &definitions->tables[kind]) {
			if (kind == DEFINITION_SHAPE)
				free((void *)*object);
			else
				shared_put(*object);
		}
		vector_free(&definitions->tables[kind]);
	}
	vector_for_each(string, &definitions->printable)
		shared_put(*string);
	vector_free(&definitions->printable);
	intern_free(&definitions->stacks);
	definitions->weight = 0;
}

void definitions_free(struct definitions *definitions)
{
	definitions_forget(definitions);
	vector_free(&definitions->tables[DEFINITION_TYPE]);
}
