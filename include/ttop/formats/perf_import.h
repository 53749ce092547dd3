/* Turns what perf record wrote into events, for a replay. The file is not trusted. */
#pragma once

#include <ttop/formats/recording.h>

struct perf_import;

/* What a file says of itself. */
struct perf_outline {
	struct trace_info info;
	unsigned int sources; /* the bit set of those that its events belong to */
	const char *weight;   /* the field that weighs its samples, if they have no duration */
	struct buffer description;
};

/* Whether a file that begins with @start is some kind of perf.data. */
bool perf_import_recognises(const struct buffer *start);
/*
 * Reads on after @start, which has been taken from @fd, up to the first sample. Waiting ends once
 * @stop_fd is readable. Both descriptors are borrowed. An error's text goes on after the file's
 * name.
 */
struct perf_import *perf_import_open(int fd, int stop_fd, const struct buffer *start,
				     struct error *err);
const struct perf_outline *perf_import_outline(const struct perf_import *import);

/* Waits for more records, and tells how far it has come. False at the end. */
bool perf_import_load(struct perf_import *import, struct replay_status *progress);
/* In capture: stores the events of one record. False if there is none until the next load. */
bool perf_import_append(struct perf_import *import, struct engine *engine,
			struct replay_status *progress);
/* At the end, outside capture: gives notices about what is damaged or missing in the file @name. */
void perf_import_finish(struct perf_import *import, struct engine *engine, const char *name,
			struct replay_status *progress);
/* Outside capture, and before the engine is freed. NULL is fine. */
void perf_import_free(struct perf_import *import);
