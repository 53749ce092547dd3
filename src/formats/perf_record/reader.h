/* The kernel's records of a perf.data file or pipe, in the order of time. */
#pragma once

#include <stdio.h>

#include "sample.h"

struct held_record {
	uint64_t time_ns, order;
	struct raw_record record; /* it owns its body */
};

struct perf_reader {
	struct perf_header header;
	struct record_input input;
	FILE *spool; /* a file's header points to its end, so one that comes by a pipe is copied */
	uint64_t first_sample_ns;
	bool has_sample, has_ended, has_hardware_trace;

	VECTOR(struct held_record) held;
	size_t taken, ready; /* the first ones in @held */
	size_t held_bytes;
	uint64_t order, latest_ns, latest_of_last_round_ns;
};

/* Reads up to the first sample. See perf_import_open(). Call perf_reader_free() in either case. */
int perf_reader_start(struct perf_reader *reader, int fd, int stop_fd, const struct buffer *start,
		      struct error *err);
/* Waits until some records are ready. False at the end. */
bool perf_reader_load(struct perf_reader *reader);
/* NULL when none is ready. It is valid until the next load, and sample_parse() accepts it. */
const struct raw_record *perf_reader_next(struct perf_reader *reader);
void perf_reader_free(struct perf_reader *reader);
