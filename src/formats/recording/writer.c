#include "writer.h"

#include "dictionary.h"

#define BLOCK_USUAL_BYTES MIB
#define FORGET_AT_WEIGHT (64 * MIB)
/* The headers of the open blocks and of a BLOCK_FORGET, and the whole BLOCK_END. */
#define CLOSING_BYTES (4 * BLOCK_HEADER_SIZE + 10)

struct recording_writer {
	struct buffer *out;
	struct dictionary dictionary;
	struct checksum_table table;
	uint32_t last_checksum;
	uint64_t bytes; /* added to @out */
	bool has_events;

	/* The open block of events. */
	struct buffer events;
	size_t event_count;
	uint64_t block, last_time_ns;
};

static void add_block(struct recording_writer *writer, enum block_kind kind, const void *payload,
		      size_t length)
{
	char header[BLOCK_HEADER_SIZE];

	store_u32(header + BLOCK_KIND, kind);
	store_u32(header + BLOCK_LENGTH, (uint32_t)length);
	store_u32(header + BLOCK_PAYLOAD_CHECKSUM, checksum(&writer->table, 0, payload, length));
	writer->last_checksum =
		checksum(&writer->table, writer->last_checksum, header, BLOCK_HEADER_CHECKSUM);
	store_u32(header + BLOCK_HEADER_CHECKSUM, writer->last_checksum);
	buffer_add(writer->out, header, sizeof(header));
	buffer_add(writer->out, payload, length);
	writer->bytes += sizeof(header) + length;
}

struct recording_writer *recording_writer_alloc(struct buffer *out, const struct buffer *head)
{
	struct recording_writer *writer = xnew(struct recording_writer);
	char preamble[PREAMBLE_SIZE] = RECORDING_MAGIC;

	checksum_table_init(&writer->table);
	store_u32(preamble + PREAMBLE_VERSION, RECORDING_VERSION);
	strncpy(preamble + PREAMBLE_WRITER, PACKAGE_VERSION, PREAMBLE_CHECKSUM - PREAMBLE_WRITER);
	writer->last_checksum = checksum(&writer->table, 0, preamble, PREAMBLE_CHECKSUM);
	store_u32(preamble + PREAMBLE_CHECKSUM, writer->last_checksum);
	buffer_add(out, preamble, sizeof(preamble));
	writer->out = out;
	writer->bytes = sizeof(preamble);
	writer->block = 1;
	add_block(writer, BLOCK_HEAD, head->data, head->length);
	return writer;
}

void recording_writer_free(struct recording_writer *writer)
{
	if (!writer)
		return;
	dictionary_free(&writer->dictionary);
	buffer_free(&writer->events);
	free(writer);
}

/* One event can bring more definitions than a block holds. */
static void add_definitions(struct recording_writer *writer)
{
	struct buffer *pending = &writer->dictionary.pending;
	const unsigned char *start = (const unsigned char *)buffer_text(pending);
	struct span rest = { start, start + pending->length };

	while (span_length(&rest)) {
		take_number(&rest);
		take_bytes(&rest, BLOCK_MAX_BYTES);
		if (!span_length(&rest) || (size_t)(rest.at - start) > BLOCK_MAX_BYTES / 2) {
			add_block(writer, BLOCK_DEFINITIONS, start, rest.at - start);
			start = rest.at;
		}
	}
	buffer_clear(pending);
}

void recording_writer_flush(struct recording_writer *writer)
{
	if (!writer->event_count)
		return;
	add_definitions(writer);
	add_block(writer, BLOCK_EVENTS, writer->events.data, writer->events.length);
	buffer_clear(&writer->events);
	writer->event_count = 0;
	writer->last_time_ns = 0;
	writer->block++;
}

static void encode_event(struct recording_writer *writer, const struct event *event)
{
	struct dictionary *dictionary = &writer->dictionary;
	struct written_shape *shape = dictionary_shape(dictionary, event);
	size_t count = COLUMN_FIRST_VALUE + event_value_count(event);
	struct buffer *out = &writer->events;
	uint64_t columns[COLUMN_LIMIT];

	columns[COLUMN_CPU] = event->cpu + 1;
	columns[COLUMN_TASK] = dictionary_task(dictionary, event->task);
	columns[COLUMN_STACK] = dictionary_stack(dictionary, event->stack);
	for (size_t i = COLUMN_FIRST_VALUE; i < count; i++) {
		struct value value = event_value(event, i - COLUMN_FIRST_VALUE);

		if (value_is_string(value))
			columns[i] =
				dictionary_string(dictionary, value.as.string, shape->columns[i]);
		else
			columns[i] = value.kind == VALUE_NONE ? 0 : value.as.number;
	}
	if (shape->block != writer->block)
		memset(shape->columns, 0, count * sizeof(*columns));
	shape->block = writer->block;

	char *at = buffer_reserve(out, (2 + count) * (NUMBER_MAX_BYTES + 1));

	at = store_number(store_number(at, shape->id),
			  zigzag(event->time_ns - writer->last_time_ns));
	writer->last_time_ns = event->time_ns;
	for (size_t first = 0; first < count; first += 8) {
		char *mask_at = at++;
		unsigned int mask = 0;

		for (size_t i = first; i < MIN(first + 8, count); i++) {
			if (columns[i] == shape->columns[i])
				continue;
			mask |= 1 << i % 8;
			at = store_number(at, zigzag(columns[i] - shape->columns[i]));
			shape->columns[i] = columns[i];
		}
		*mask_at = (char)mask;
	}
	out->length = at - out->data;
}

bool recording_writer_add(struct recording_writer *writer, const struct event *event,
			  uint64_t max_bytes)
{
	struct buffer *definitions = &writer->dictionary.pending;
	size_t definitions_before = definitions->length, events_before = writer->events.length;

	encode_event(writer, event);

	size_t open_bytes = definitions->length + writer->events.length;

	if (writer->has_events && writer->bytes + open_bytes + CLOSING_BYTES > max_bytes) {
		definitions->length = definitions_before;
		writer->events.length = events_before;
		return false;
	}
	writer->has_events = true;
	if (++writer->event_count == BLOCK_MAX_EVENTS || open_bytes >= BLOCK_USUAL_BYTES)
		recording_writer_flush(writer);
	if (writer->dictionary.weight >= FORGET_AT_WEIGHT) {
		recording_writer_flush(writer);
		add_block(writer, BLOCK_FORGET, "", 0);
		dictionary_forget(&writer->dictionary);
	}
	return true;
}

void recording_writer_finish(struct recording_writer *writer, uint64_t filtered)
{
	struct buffer end = { 0 };

	recording_writer_flush(writer);
	put_number(&end, filtered);
	add_block(writer, BLOCK_END, end.data, end.length);
	buffer_free(&end);
}
