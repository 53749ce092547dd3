#include "input.h"

#include <errno.h>
#include <ttop/base/errnos.h>
#include <ttop/base/file.h>

#ifdef HAVE_ZSTD
#include <zstd.h>
#endif

#define STEP_BYTES (256 * KIB)
#define CUT_SHORT "it is cut short"

static size_t queue_length(const struct byte_queue *queue)
{
	return queue->bytes.length - queue->taken;
}

static struct extent queue_peek(struct byte_queue *queue)
{
	return (struct extent){ buffer_text(&queue->bytes) + queue->taken, queue_length(queue) };
}

/* Room for STEP_BYTES more. */
static char *queue_reserve(struct byte_queue *queue)
{
	if (queue->taken) {
		queue->bytes.length -= queue->taken;
		memmove(queue->bytes.data, queue->bytes.data + queue->taken, queue->bytes.length);
		queue->taken = 0;
	}
	return buffer_reserve(&queue->bytes, STEP_BYTES);
}

static bool damaged(struct record_input *input, const char *damage)
{
	input->damage = input->damage ?: damage;
	return false;
}

static bool read_more(struct record_input *input)
{
	char *room = queue_reserve(&input->read);
	ssize_t got = file_read_unless_stopped(input->fd, input->stop_fd, room, STEP_BYTES);

	if (got < 0)
		return damaged(input, errno_text(errno));
	input->read.bytes.length += got;
	return got;
}

bool record_input_take(struct record_input *input, size_t length, struct extent *bytes)
{
	if (input->end && length > input->end - input->offset)
		return damaged(input, "a record runs past the end of the data");
	while (queue_length(&input->read) < length)
		if (!read_more(input))
			return damaged(input, CUT_SHORT);
	*bytes = (struct extent){ queue_peek(&input->read).at, length };
	input->read.taken += length;
	input->offset += length;
	return true;
}

bool record_input_skip(struct record_input *input, uint64_t length)
{
	for (struct extent step; length; length -= step.left)
		if (!record_input_take(input, MIN(length, STEP_BYTES), &step))
			return false;
	return true;
}

int record_input_copy(struct record_input *input, int fd)
{
	do {
		struct extent bytes = queue_peek(&input->read);

		input->read.taken += bytes.left;
		if (file_write_all(fd, bytes.at, bytes.left))
			return -1;
	} while (read_more(input));
	return input->damage ? -1 : 0;
}

#ifdef HAVE_ZSTD

/* All compressed records make one stream, and what they hold can lie across two of them. */
static bool unpack_more(struct record_input *input)
{
	ZSTD_inBuffer from = { input->packed.at, input->packed.left };
	ZSTD_outBuffer to = { queue_reserve(&input->unpacked), STEP_BYTES };

	if (!input->decompressor && !(input->decompressor = ZSTD_createDStream()))
		return damaged(input, "there is no memory to uncompress it");
	if (ZSTD_isError(ZSTD_decompressStream(input->decompressor, &to, &from)))
		return damaged(input, "its compressed data is malformed");
	extent_take(&input->packed, from.pos);
	input->unpacked.bytes.length += to.pos;
	input->may_unpack_more = input->packed.left || to.pos == to.size;
	return true;
}

static void free_decompressor(void *decompressor)
{
	ZSTD_freeDStream(decompressor);
}

#else

static bool unpack_more(struct record_input *input)
{
	return damaged(input, "it is compressed, and this ttop was built without libzstd");
}

static void free_decompressor(void *decompressor)
{
}

#endif

/* Sets the length of the body, but not its place. */
static bool parse_header(struct record_input *input, struct extent header,
			 struct raw_record *record)
{
	record->type = (uint32_t)extent_number(&header, sizeof(uint32_t));
	record->misc = (uint16_t)extent_number(&header, sizeof(uint16_t));

	size_t size = extent_number(&header, sizeof(uint16_t));

	if (size < sizeof(struct perf_event_header))
		return damaged(input, "a record is shorter than its header");
	record->body = (struct extent){ NULL, size - sizeof(struct perf_event_header) };
	return true;
}

static bool take_unpacked(struct record_input *input, struct raw_record *record)
{
	struct extent bytes = queue_peek(&input->unpacked);
	struct extent header = extent_take(&bytes, sizeof(struct perf_event_header));

	if (header.short_of || !parse_header(input, header, record) ||
	    record->body.left > bytes.left)
		return false;
	/* These bring bytes along, which would have to be read from under the compressed ones. */
	if (record->type == RECORD_TRACING_DATA || record->type == RECORD_AUXTRACE)
		return damaged(input, "its compressed data is malformed");
	record->body.at = bytes.at;
	input->unpacked.taken += header.left + record->body.left;
	return true;
}

static bool is_at_end(struct record_input *input)
{
	if (input->end)
		return input->offset == input->end;
	return !queue_length(&input->read) && !read_more(input);
}

static bool take_written(struct record_input *input, struct raw_record *record)
{
	struct extent header;

	input->record_offset = input->offset;
	if (is_at_end(input))
		return queue_length(&input->unpacked) && damaged(input, CUT_SHORT);
	return record_input_take(input, sizeof(struct perf_event_header), &header) &&
	       parse_header(input, header, record) &&
	       record_input_take(input, record->body.left, &record->body);
}

bool record_input_next(struct record_input *input, struct raw_record *record)
{
	while (!input->damage) {
		if (take_unpacked(input, record))
			return true;
		if (input->damage || (input->may_unpack_more && unpack_more(input)))
			continue;
		if (input->damage || !take_written(input, record))
			return false;
		if (record->type == RECORD_COMPRESSED_ALIGNED)
			input->packed = extent_take(&record->body,
						    extent_number(&record->body, sizeof(uint64_t)));
		else if (record->type == RECORD_COMPRESSED)
			input->packed = record->body;
		else
			return true;
		input->may_unpack_more = true;
	}
	return false;
}

void record_input_free(struct record_input *input)
{
	free_decompressor(input->decompressor);
	buffer_free(&input->read.bytes);
	buffer_free(&input->unpacked.bytes);
}
