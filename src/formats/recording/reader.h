/* Reads an untrusted recording block by block, from a file or a pipe. */
#pragma once

#include <ttop/formats/recording.h>

#include "definitions.h"
#include "head.h"

struct recorded_event {
	struct event head;
	size_t count;
	struct value values[EVENT_MAX_VALUES];
};

struct recording_reader {
	/* The owner sets these, and the resolver in @definitions. */
	int fd;
	int stop_fd; /* ends the reading once it is readable; -1 for none */
	struct definitions definitions;

	struct recording_head head;
	enum replay_state state;
	const char *damage; /* what was wrong, with REPLAY_DAMAGED */
	uint64_t offset;    /* where the last whole block ends */
	uint64_t filtered;  /* by the live run, with REPLAY_WHOLE */
	uint64_t skipped;   /* events whose type the resolver did not know */

	struct checksum_table table;
	uint32_t last_checksum;
	struct buffer input;
	size_t consumed; /* of @input */
	/* The block of events at hand. */
	struct span events;
	uint64_t block, block_offset, last_time_ns;
	size_t event_count;
};

/* Reads the preamble and the head. The error's text goes on after the file's name. */
int recording_reader_start(struct recording_reader *reader, struct error *err);
/* Waits for the next block of events. False at the end, which the state explains. */
bool recording_reader_load(struct recording_reader *reader);
/* False after the block's last event. What it points to is valid until the next load. */
bool recording_reader_next(struct recording_reader *reader, struct recorded_event *event);
/* Leaves the descriptors open. */
void recording_reader_free(struct recording_reader *reader);
