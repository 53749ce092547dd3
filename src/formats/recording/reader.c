#include "reader.h"

#include <errno.h>
#include <ttop/base/escape.h>
#include <ttop/base/file.h>
#include <ttop/kernel/machine.h>

#define READ_BYTES (256 * KIB)

static bool damaged(struct recording_reader *reader, const char *damage)
{
	reader->state = REPLAY_DAMAGED;
	reader->damage = damage;
	return false;
}

static bool read_more(struct recording_reader *reader)
{
	struct buffer *input = &reader->input;
	char *room = buffer_reserve(input, READ_BYTES);
	ssize_t got = file_read_unless_stopped(reader->fd, reader->stop_fd, room, READ_BYTES);

	if (got < 0)
		return damaged(reader, strerror(errno));
	if (!got)
		reader->state = REPLAY_CUT;
	input->length += got;
	return got;
}

/* The next @length bytes, valid until the next call. Memory grows only with what arrives. */
static const unsigned char *take_input(struct recording_reader *reader, size_t length)
{
	struct buffer *input = &reader->input;

	if (input->length - reader->consumed < length && reader->consumed) {
		input->length -= reader->consumed;
		memmove(input->data, input->data + reader->consumed, input->length);
		reader->consumed = 0;
	}
	while (input->length - reader->consumed < length)
		if (!read_more(reader))
			return NULL;
	reader->consumed += length;
	return (const unsigned char *)input->data + reader->consumed - length;
}

static bool take_block(struct recording_reader *reader, uint32_t *kind, struct span *payload)
{
	const unsigned char *header = take_input(reader, BLOCK_HEADER_SIZE);

	if (!header)
		return false;

	uint32_t length = load_u32(header + BLOCK_LENGTH);
	uint32_t payload_checksum = load_u32(header + BLOCK_PAYLOAD_CHECKSUM);

	*kind = load_u32(header + BLOCK_KIND);
	reader->last_checksum =
		checksum(&reader->table, reader->last_checksum, header, BLOCK_HEADER_CHECKSUM);
	if (reader->last_checksum != load_u32(header + BLOCK_HEADER_CHECKSUM))
		return damaged(reader, "a block's header fails its checksum");
	if (length > BLOCK_MAX_BYTES)
		return damaged(reader, "a block is larger than the limit of 16 MiB");

	const unsigned char *bytes = take_input(reader, length);

	if (!bytes)
		return false;
	if (checksum(&reader->table, 0, bytes, length) != payload_checksum)
		return damaged(reader, "a block fails its checksum");
	*payload = (struct span){ bytes, bytes + length };
	reader->block_offset = reader->offset;
	reader->offset += BLOCK_HEADER_SIZE + length;
	return true;
}

static bool malformed(struct recording_reader *reader, const char *damage)
{
	reader->offset = reader->block_offset;
	return damaged(reader, damage);
}

static int refuse_version(const unsigned char *preamble, struct error *err)
{
	const char *writer = (const char *)preamble + PREAMBLE_WRITER;
	struct buffer name = { 0 };

	escape_text(&name, writer, strnlen(writer, PREAMBLE_CHECKSUM - PREAMBLE_WRITER));
	error_set(err,
		  "has format version %u, written by ttop %s; this ttop reads up to version %d. "
		  "Use a newer ttop.",
		  load_u32(preamble + PREAMBLE_VERSION), buffer_text(&name), RECORDING_VERSION);
	buffer_free(&name);
	return -1;
}

static int refuse_start(const struct recording_reader *reader, struct error *err)
{
	const struct buffer *input = &reader->input;
	size_t compared = reader->offset ? 0 : MIN(input->length, PREAMBLE_VERSION);

	if (input->data && memcmp(input->data, RECORDING_MAGIC, compared))
		return error_set(err, "is not a ttop recording. Make one with -w FILE.");
	if (reader->state == REPLAY_DAMAGED)
		return error_set(err, "cannot be read as a recording: %s.", reader->damage);
	if (!reader->offset && !input->length)
		return error_set(err, "is empty: nothing was recorded into it.");
	return error_set(err, "is cut short before its head ends, so it holds no events.");
}

int recording_reader_start(struct recording_reader *reader, struct error *err)
{
	const unsigned char *preamble = take_input(reader, PREAMBLE_SIZE);
	struct span payload;
	uint32_t kind;

	if (!preamble || memcmp(preamble, RECORDING_MAGIC, PREAMBLE_VERSION))
		return refuse_start(reader, err);
	if (load_u32(preamble + PREAMBLE_VERSION) > RECORDING_VERSION)
		return refuse_version(preamble, err);
	checksum_table_init(&reader->table);
	reader->last_checksum = checksum(&reader->table, 0, preamble, PREAMBLE_CHECKSUM);
	reader->offset = PREAMBLE_SIZE;
	if (reader->last_checksum != load_u32(preamble + PREAMBLE_CHECKSUM))
		damaged(reader, "its preamble fails its checksum");
	else if (take_block(reader, &kind, &payload) &&
		 (kind != BLOCK_HEAD || !recording_head_decode(&reader->head, payload)))
		damaged(reader, "its head is malformed");
	return reader->state == REPLAY_READING ? 0 : refuse_start(reader, err);
}

bool recording_reader_load(struct recording_reader *reader)
{
	struct span payload;
	uint32_t kind;

	while (reader->state == REPLAY_READING && take_block(reader, &kind, &payload)) {
		switch (kind) {
		case BLOCK_EVENTS:
			reader->events = payload;
			reader->event_count = 0;
			reader->last_time_ns = 0;
			reader->block++;
			return true;
		case BLOCK_DEFINITIONS:
			if (definitions_add(&reader->definitions, payload))
				break;
			return malformed(reader,
					 reader->definitions.too_heavy ?
						 "its definitions pass the limit of 256 MiB" :
						 "a definition is malformed");
		case BLOCK_FORGET:
			definitions_forget(&reader->definitions);
			break;
		case BLOCK_END:
			reader->filtered = take_number(&payload);
			reader->state = REPLAY_WHOLE;
			break;
		default:
			break;
		}
	}
	return false;
}

static struct value decode_value(struct recording_reader *reader, enum value_kind kind,
				 uint64_t number)
{
	if (kind < VALUE_TEXT)
		return value_number(kind, kind == VALUE_NONE ? 0 : number);

	const struct string *string =
		definitions_get(&reader->definitions, DEFINITION_STRING, number, &reader->events);

	if (string && (kind == VALUE_TEXT || kind == VALUE_LABELLED))
		string = definitions_printable(&reader->definitions, number);
	return value_string(kind, string);
}

static bool decode_event(struct recording_reader *reader, struct recorded_event *event)
{
	const struct definitions *definitions = &reader->definitions;
	struct span *in = &reader->events;
	struct read_shape *shape = (struct read_shape *)definitions_get(
		definitions, DEFINITION_SHAPE, take_number(in), in);

	if (!shape)
		return false;

	size_t count = COLUMN_FIRST_VALUE + shape->count;
	uint64_t *columns = shape->columns;

	if (shape->block != reader->block)
		memset(columns, 0, count * sizeof(*columns));
	shape->block = reader->block;
	reader->last_time_ns += take_difference(in);
	for (size_t first = 0; first < count; first += 8) {
		for (unsigned int mask = take_byte(in); mask; mask &= mask - 1) {
			size_t column = first + __builtin_ctz(mask);

			if (column >= count)
				return false;
			columns[column] += take_difference(in);
		}
	}
	if (columns[COLUMN_CPU] > MAX_CPU_NUMBER + 1)
		return false;
	event->head = (struct event){
		.time_ns = reader->last_time_ns,
		.type = shape->type,
		.task = definitions_get(definitions, DEFINITION_TASK, columns[COLUMN_TASK], in),
		.stack = definitions_get(definitions, DEFINITION_STACK, columns[COLUMN_STACK], in),
		.cpu = (int16_t)((int)columns[COLUMN_CPU] - 1),
		.flags = shape->flags,
	};
	event->count = shape->count;
	for (size_t i = 0; i < shape->count; i++)
		event->values[i] =
			decode_value(reader, shape->kinds[i], columns[COLUMN_FIRST_VALUE + i]);
	return !in->bad;
}

bool recording_reader_next(struct recording_reader *reader, struct recorded_event *event)
{
	while (reader->state == REPLAY_READING && span_length(&reader->events)) {
		if (++reader->event_count > BLOCK_MAX_EVENTS)
			return malformed(reader, "a block passes the limit of 4096 events");
		if (!decode_event(reader, event))
			return malformed(reader, "an event is malformed");
		if (event->head.type)
			return true;
		reader->skipped++;
	}
	return false;
}

void recording_reader_free(struct recording_reader *reader)
{
	definitions_free(&reader->definitions);
	buffer_free(&reader->head.description);
	buffer_free(&reader->input);
}
