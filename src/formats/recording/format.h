/* The numbers and encodings of docs/recording-format.md. Released ones never change. */
#pragma once

#include <ttop/base/buffer.h>
#include <ttop/event/event.h>

#define RECORDING_MAGIC "\x89TTOP\r\n\x1a"
#define RECORDING_VERSION 1

/* Offsets in the preamble. */
enum {
	PREAMBLE_VERSION = 8,
	PREAMBLE_WRITER = 12,
	PREAMBLE_CHECKSUM = 28,
	PREAMBLE_SIZE = 32,
};

/* Offsets in a block's header. */
enum {
	BLOCK_KIND = 0,
	BLOCK_LENGTH = 4,
	BLOCK_PAYLOAD_CHECKSUM = 8,
	BLOCK_HEADER_CHECKSUM = 12,
	BLOCK_HEADER_SIZE = 16,
};

enum block_kind {
	BLOCK_HEAD = 1,
	BLOCK_DEFINITIONS,
	BLOCK_EVENTS,
	BLOCK_FORGET,
	BLOCK_END,
};

enum definition_kind {
	DEFINITION_TYPE = 1,
	DEFINITION_SHAPE,
	DEFINITION_STRING,
	DEFINITION_LOCATION,
	DEFINITION_STACK,
	DEFINITION_TASK,
	DEFINITION_KIND_END,
};

/* An event is its shape, its time, and a number for each of these columns. */
enum column {
	COLUMN_CPU,
	COLUMN_TASK,
	COLUMN_STACK,
	COLUMN_FIRST_VALUE,
	COLUMN_LIMIT = COLUMN_FIRST_VALUE + EVENT_MAX_VALUES,
};

#define BLOCK_MAX_EVENTS 4096
#define BLOCK_MAX_BYTES (16 * MIB)
#define STRING_MAX_BYTES (4 * MIB)
#define STRING_MAX_PREFIX 255
#define NAME_MAX_BYTES 4096
#define TYPE_MAX_FIELDS 1024
#define LOCATION_MAX_NAMES 1024
/* What a reader may have to hold: all types, and all other definitions since a BLOCK_FORGET. */
#define DEFINITIONS_MAX_WEIGHT (256 * MIB)

/* An upper estimate of the memory that a definition takes, which holds or copies @text_bytes. */
static inline size_t definition_weight(enum definition_kind kind, size_t length, size_t text_bytes)
{
	return 128 + (kind == DEFINITION_STRING ? 0 : 16 * length) + text_bytes;
}

/* CRC-32, as zlib computes it. */
struct checksum_table {
	uint32_t slices[8][256];
};

void checksum_table_init(struct checksum_table *table);
uint32_t checksum(const struct checksum_table *table, uint32_t before, const void *data,
		  size_t length);

static inline uint32_t load_u32(const void *place)
{
	const unsigned char *at = place;

	return at[0] | at[1] << 8 | at[2] << 16 | (uint32_t)at[3] << 24;
}

static inline void store_u32(void *place, uint32_t number)
{
	for (int i = 0; i < 4; i++)
		((unsigned char *)place)[i] = (unsigned char)(number >> 8 * i);
}

#define NUMBER_MAX_BYTES 10

/* Returns the end of what it has written. */
static inline char *store_number(char *at, uint64_t number)
{
	for (; number >= 0x80; number >>= 7)
		*at++ = (char)(number | 0x80);
	*at++ = (char)number;
	return at;
}

static inline void put_number(struct buffer *out, uint64_t number)
{
	char *end = store_number(buffer_reserve(out, NUMBER_MAX_BYTES), number);

	out->length = end - out->data;
}

/* Zigzag encoding, which keeps small differences of either sign short. */
static inline uint64_t zigzag(uint64_t difference)
{
	return difference << 1 ^ -(difference >> 63);
}

static inline void put_difference(struct buffer *out, uint64_t difference)
{
	put_number(out, zigzag(difference));
}

static inline void put_bytes(struct buffer *out, const void *bytes, size_t length)
{
	put_number(out, length);
	buffer_add(out, bytes, length);
}

/* Bytes still to be parsed. After a mistake it is empty and yields zeros, so check @bad once. */
struct span {
	const unsigned char *at, *end;
	bool bad;
};

static inline size_t span_length(const struct span *span)
{
	return span->end - span->at;
}

static inline uint64_t span_fail(struct span *span)
{
	span->at = span->end;
	span->bad = true;
	return 0;
}

static inline uint8_t take_byte(struct span *span)
{
	return span->at < span->end ? *span->at++ : (uint8_t)span_fail(span);
}

static inline uint64_t take_number(struct span *span)
{
	uint64_t number = 0;

	for (int shift = 0; shift < 64 && span->at < span->end; shift += 7) {
		number |= (uint64_t)(*span->at & 0x7f) << shift;
		if (*span->at++ < 0x80)
			return number;
	}
	return span_fail(span);
}

static inline uint64_t take_up_to(struct span *span, uint64_t max)
{
	uint64_t number = take_number(span);

	return number <= max ? number : span_fail(span);
}

static inline uint64_t take_difference(struct span *span)
{
	uint64_t number = take_number(span);

	return number >> 1 ^ -(number & 1);
}

static inline struct span take_bytes(struct span *span, size_t max)
{
	size_t length = take_up_to(span, max);

	if (length > span_length(span))
		length = span_fail(span);
	span->at += length;
	return (struct span){ span->at - length, span->at, span->bad };
}
