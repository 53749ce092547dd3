#include "profile.h"

#include <ttop/base/escape.h>
#include <ttop/base/hash.h>

#ifdef HAVE_ZLIB
#include <zlib.h>
#endif

/* The field numbers of profile.proto, by message. */
enum {
	PROFILE_SAMPLE_TYPE = 1,
	PROFILE_SAMPLE,
	PROFILE_MAPPING,
	PROFILE_LOCATION,
	PROFILE_FUNCTION,
	PROFILE_STRING,
};
enum {
	TYPE_NAME = 1,
	TYPE_UNIT
};
enum {
	SAMPLE_LOCATION = 1,
	SAMPLE_VALUE,
	SAMPLE_LABEL
};
enum {
	LABEL_KEY = 1,
	LABEL_TEXT
};
enum {
	MAPPING_ID = 1,
	MAPPING_LIMIT = 3,
	MAPPING_FILE = 5,
	MAPPING_HAS_FUNCTIONS = 7,
	MAPPING_HAS_INLINED_FRAMES = 10,
};
enum {
	LOCATION_ID = 1,
	LOCATION_MAPPING,
	LOCATION_ADDRESS,
	LOCATION_LINE
};
enum {
	LINE_FUNCTION = 1,
	LINE_NUMBER
};
enum {
	FUNCTION_ID = 1,
	FUNCTION_NAME,
	FUNCTION_FILE = 4
};

enum wire_type {
	WIRE_NUMBER = 0,
	WIRE_BYTES = 2,
};

static void add_varint(struct buffer *out, uint64_t number)
{
	for (; number >= 0x80; number >>= 7)
		buffer_add_char(out, (char)(number | 0x80));
	buffer_add_char(out, (char)number);
}

static void add_number(struct buffer *out, unsigned int field, uint64_t number)
{
	add_varint(out, field << 3 | WIRE_NUMBER);
	add_varint(out, number);
}

static void add_bytes(struct buffer *out, unsigned int field, const char *bytes, size_t length)
{
	add_varint(out, field << 3 | WIRE_BYTES);
	add_varint(out, length);
	buffer_add(out, bytes, length);
}

/* Frees @message. */
static void take_message(struct buffer *out, unsigned int field, struct buffer *message)
{
	add_bytes(out, field, message->data, message->length);
	buffer_free(message);
}

/* Sets @id to the number of @key, counted from 1. Returns whether it is new. */
static bool assign_id(struct map *ids, uint64_t key, uint64_t *id)
{
	*id = (uintptr_t)map_get(ids, key);
	if (*id)
		return false;
	*id = ids->count + 1;
	map_put(ids, key, (void *)(uintptr_t)*id);
	return true;
}

uint64_t profile_string(struct profile *profile, const char *text)
{
	uint64_t id;

	if (assign_id(&profile->strings, hash_text(text), &id))
		add_bytes(&profile->encoded, PROFILE_STRING, text, strlen(text));
	return id - 1;
}

/* pprof prints its strings as they are. */
static uint64_t outside_string(struct profile *profile, const char *text)
{
	struct buffer escaped = { 0 };

	escape_c_string(&escaped, text ?: "");

	uint64_t id = profile_string(profile, buffer_text(&escaped));

	buffer_free(&escaped);
	return id;
}

void profile_set(struct profile *profile, enum profile_field field, uint64_t number)
{
	add_number(&profile->encoded, field, number);
}

void profile_add_type(struct profile *profile, const char *name, const char *unit)
{
	struct buffer type = { 0 };

	add_number(&type, TYPE_NAME, profile_string(profile, name));
	add_number(&type, TYPE_UNIT, profile_string(profile, unit));
	take_message(&profile->encoded, PROFILE_SAMPLE_TYPE, &type);
}

/* Its flags keep pprof from looking for names in a file that happens to have the same path. */
static uint64_t mapping_id(struct profile *profile, const char *object)
{
	struct buffer mapping = { 0 };
	uint64_t id;

	if (!assign_id(&profile->mappings, hash_text(object), &id))
		return id;
	add_number(&mapping, MAPPING_ID, id);
	add_number(&mapping, MAPPING_LIMIT, UINT64_MAX);
	add_number(&mapping, MAPPING_FILE, outside_string(profile, object));
	for (unsigned int flag = MAPPING_HAS_FUNCTIONS; flag <= MAPPING_HAS_INLINED_FRAMES; flag++)
		add_number(&mapping, flag, true);
	take_message(&profile->encoded, PROFILE_MAPPING, &mapping);
	return id;
}

/* @name and @file are numbers of strings. */
static void add_line(struct profile *profile, struct buffer *location, uint64_t name, uint64_t file,
		     uint32_t number)
{
	struct buffer function = { 0 }, line = { 0 };
	uint64_t id;

	if (assign_id(&profile->functions, name << 32 | file, &id)) {
		add_number(&function, FUNCTION_ID, id);
		add_number(&function, FUNCTION_NAME, name);
		add_number(&function, FUNCTION_FILE, file);
		take_message(&profile->encoded, PROFILE_FUNCTION, &function);
	}
	add_number(&line, LINE_FUNCTION, id);
	add_number(&line, LINE_NUMBER, number);
	take_message(location, LOCATION_LINE, &line);
}

static uint64_t frame_id(struct profile *profile, const struct stack *stack, size_t index)
{
	const struct frame *frame = &stack->frames[index];
	const struct location *place = frame->location;
	struct buffer location = { 0 }, name = { 0 };
	uint64_t id;

	if (!assign_id(&profile->locations, place->shared.hash, &id))
		return id;
	add_number(&location, LOCATION_ID, id);
	add_number(&location, LOCATION_MAPPING, mapping_id(profile, place->object ?: "[unknown]"));
	add_number(&location, LOCATION_ADDRESS, place->offset);
	for (struct stack_line line = { .next_frame = index };
	     stack_next_line(stack, &line) && line.frame == frame;) {
		buffer_clear(&name);
		stack_format_function(&name, &line);

		uint64_t function = profile_string(profile, buffer_text(&name));

		add_line(profile, &location, function, outside_string(profile, line.name->file),
			 line.name->line);
	}
	take_message(&profile->encoded, PROFILE_LOCATION, &location);
	buffer_free(&name);
	return id;
}

void profile_add_stack(struct profile *profile, const struct stack *stack, struct location_ids *ids)
{
	for (size_t i = stack ? stack->depth : 0; i-- > 0;)
		vector_push(ids, frame_id(profile, stack, i));
}

void profile_add_name(struct profile *profile, const char *name, struct location_ids *ids)
{
	struct buffer location = { 0 };
	uint64_t id;

	if (assign_id(&profile->locations, hash_text(name), &id)) {
		add_number(&location, LOCATION_ID, id);
		add_line(profile, &location, outside_string(profile, name), 0, 0);
		take_message(&profile->encoded, PROFILE_LOCATION, &location);
	}
	vector_push(ids, id);
}

void sample_set_locations(struct buffer *sample, const struct location_ids *ids)
{
	struct buffer packed = { 0 };

	for (size_t i = ids->count; i-- > 0;)
		add_varint(&packed, ids->items[i]);
	take_message(sample, SAMPLE_LOCATION, &packed);
}

void sample_add_label(struct profile *profile, struct buffer *sample, const char *key,
		      const char *text)
{
	struct buffer label = { 0 };

	if (!text)
		return;
	add_number(&label, LABEL_KEY, profile_string(profile, key));
	add_number(&label, LABEL_TEXT, outside_string(profile, text));
	take_message(sample, SAMPLE_LABEL, &label);
}

void profile_add_sample(struct profile *profile, struct buffer *sample, const uint64_t *values,
			size_t count)
{
	for (size_t i = 0; i < count; i++)
		add_number(sample, SAMPLE_VALUE, MIN(values[i], INT64_MAX));
	take_message(&profile->encoded, PROFILE_SAMPLE, sample);
}

#ifdef HAVE_ZLIB

#define GZIP_WINDOW (MAX_WBITS + 16)
#define COMPRESSED_STEP (64 * KIB)

static void compress_encoded(struct profile *profile, bool is_last)
{
	struct buffer *out = &profile->output->pending;
	z_stream *stream = profile->compressor;

	if (!stream) {
		stream = profile->compressor = xnew(z_stream);
		if (deflateInit2(stream, Z_BEST_SPEED, Z_DEFLATED, GZIP_WINDOW, MAX_MEM_LEVEL,
				 Z_DEFAULT_STRATEGY) != Z_OK)
			abort();
	}
	stream->next_in = (Bytef *)profile->encoded.data;
	stream->avail_in = (uInt)profile->encoded.length;
	do {
		stream->next_out = (Bytef *)buffer_reserve(out, COMPRESSED_STEP);
		stream->avail_out = COMPRESSED_STEP;
		deflate(stream, is_last ? Z_FINISH : Z_NO_FLUSH);
		out->length += COMPRESSED_STEP - stream->avail_out;
	} while (!stream->avail_out);
}

static void free_compressor(z_stream *stream)
{
	if (stream)
		deflateEnd(stream);
	free(stream);
}

#else

static void compress_encoded(struct profile *profile, bool is_last)
{
	buffer_add(&profile->output->pending, profile->encoded.data, profile->encoded.length);
}

static void free_compressor(void *stream)
{
}

#endif

int profile_flush(struct profile *profile, bool is_last, struct error *err)
{
	compress_encoded(profile, is_last);
	buffer_clear(&profile->encoded);
	return output_flush(profile->output, err);
}

void profile_init(struct profile *profile, struct output *output)
{
	*profile = (struct profile){ output };
	profile_string(profile, "");
}

void profile_free(struct profile *profile)
{
	free_compressor(profile->compressor);
	buffer_free(&profile->encoded);
	map_free(&profile->strings, NULL);
	map_free(&profile->functions, NULL);
	map_free(&profile->mappings, NULL);
	map_free(&profile->locations, NULL);
}
