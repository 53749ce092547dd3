/* A recording, through the reader and into everything that prints or records its events. */
#include <ttop/formats/findings.h>
#include <ttop/sources/counters.h>

#include "tests/unit/recording/memory_recording.h"

#define MAX_OUTPUT_BYTES (4 * MIB)

/* Otherwise hardly any change would get past the checksums. */
static void repair_checksums(unsigned char *bytes, size_t size)
{
	struct checksum_table table;

	if (size < PREAMBLE_SIZE)
		return;
	checksum_table_init(&table);

	uint32_t last = checksum(&table, 0, bytes, PREAMBLE_CHECKSUM);

	store_u32(bytes + PREAMBLE_CHECKSUM, last);
	for (size_t at = PREAMBLE_SIZE; size - at >= BLOCK_HEADER_SIZE;) {
		unsigned char *header = bytes + at;
		size_t length = MIN(load_u32(header + BLOCK_LENGTH), size - at - BLOCK_HEADER_SIZE);

		store_u32(header + BLOCK_LENGTH, (uint32_t)length);
		store_u32(header + BLOCK_PAYLOAD_CHECKSUM,
			  checksum(&table, 0, header + BLOCK_HEADER_SIZE, length));
		last = checksum(&table, last, header, BLOCK_HEADER_CHECKSUM);
		store_u32(header + BLOCK_HEADER_CHECKSUM, last);
		at += BLOCK_HEADER_SIZE + length;
	}
}

/* No file may get an escape character to a terminal. */
static void check_printed(struct output *output)
{
	struct buffer text = { 0 };

	file_read(&text, MAX_OUTPUT_BYTES, "/proc/self/fd/%d", output->fd);
	if (memchr(text.data, '\033', text.length))
		abort();
	buffer_free(&text);
}

static void print_events(struct memory_recording *recording)
{
	struct output printed = { .fd = memfd_create("printed", 0), .name = "printed" };
	struct output recorded = { .fd = memfd_create("recorded", 0), .name = "recorded" };
	struct sink *sinks[] = { text_sink_alloc(&printed), json_sink_alloc(&printed),
				 folded_sink_alloc(&printed, NULL),
				 findings_sink_alloc(&printed, false, 5),
				 recording_sink_alloc(NULL, &recorded) };
	struct grid_builder builder = { 0 };
	const struct event *event;
	struct error err;

	for (size_t i = 0; i < ARRAY_SIZE(sinks); i++)
		sinks[i]->class->begin(sinks[i], &recording->reader.head.info, &err);
	while (lseek(printed.fd, 0, SEEK_CUR) < (off_t)MAX_OUTPUT_BYTES &&
	       (event = memory_recording_next(recording))) {
		for (size_t i = 0; i < ARRAY_SIZE(sinks); i++)
			sinks[i]->class->write(sinks[i], event, &err);
		if (!(event->flags & (EVENT_GAP | EVENT_QUIET)))
			event->type->source->format_summary(&printed.pending, event);
		grid_builder_feed(&builder, event);
	}
	for (size_t i = 0; i < ARRAY_SIZE(sinks); i++) {
		sinks[i]->class->end(sinks[i], &(struct totals){ 0 }, &err);
		sinks[i]->class->free(sinks[i]);
	}
	output_flush(&printed, &err);
	check_printed(&printed);
	grid_builder_free(&builder);
	output_close(&printed);
	output_close(&recorded);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	unsigned char *bytes = memcpy(xmalloc(size + 1), data, size);
	struct memory_recording recording;

	if (size % 16)
		repair_checksums(bytes, size);
	if (!memory_recording_open(&recording, bytes, size))
		print_events(&recording);
	memory_recording_close(&recording);
	free(bytes);
	return 0;
}
