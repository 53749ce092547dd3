/* The records of a perf.data file in the order in which they were written, and uncompressed. */
#pragma once

#include "src/formats/perf_data/layout.h"

/* More of perf's own kinds of record. */
enum {
	RECORD_BUILD_ID = 67,
	RECORD_FINISHED_ROUND = 68,
	RECORD_AUXTRACE = 71,
	RECORD_COMPRESSED = 81,
	RECORD_COMPRESSED_ALIGNED = 83,
};

struct raw_record {
	uint32_t type;
	uint16_t misc;
	struct extent body;
};

/* Bytes of which some have been taken. */
struct byte_queue {
	struct buffer bytes;
	size_t taken;
};

struct record_input {
	/* The owner sets these, and may put the first bytes into @read. */
	int fd, stop_fd;
	uint64_t offset; /* in the file, of the next byte to be taken */
	uint64_t end;	 /* of the records; 0 for that of the file */
	struct byte_queue read;

	uint64_t record_offset; /* of the latest record, or of the one that it was compressed in */
	const char *damage;	/* why the records have ended early; else NULL */
	struct byte_queue unpacked;
	struct extent packed;
	void *decompressor;
	bool may_unpack_more;
};

/* The body is valid until the next call. False at the end. */
bool record_input_next(struct record_input *input, struct raw_record *record);
/* The bytes that follow a record, as some kinds have them. They are valid until the next call. */
bool record_input_take(struct record_input *input, size_t length, struct extent *bytes);
bool record_input_skip(struct record_input *input, uint64_t length);
/* Writes all that is left, up to the end of the file, to @fd. Sets errno on failure. */
int record_input_copy(struct record_input *input, int fd);
void record_input_free(struct record_input *input);
