/* What a perf.data file says beside its samples: in its sections, or in the first records of a
 * pipe. */
#pragma once

#include <ttop/base/map.h>
#include <ttop/debuginfo/elf_image.h>

#include "input.h"

#define MAX_RECORDED_EVENTS 8192
#define PERF_BUILD_ID_SIZE 20

/* One -e of perf record. */
struct recorded_attr {
	struct perf_event_attr attr;
	char name[COUNTER_NAME_SIZE]; /* printable, or empty */
	size_t index;
};

struct perf_header {
	VECTOR(struct recorded_attr *) events;
	struct map events_by_id;
	struct map build_ids; /* by the hash of the path */
	struct buffer tracing_data;
	struct trace_info info;
	uint64_t clock_ns, clock_wall_ns; /* one moment on both clocks, with perf record -k */
	time_t written;			  /* 0 for a pipe */
	bool is_directory, has_counts;
	const char *damage; /* what is missing after the records; else NULL */
};

/* Reads the header and the sections of a file, and sets @data to the place of its records. */
int perf_header_read_file(struct perf_header *header, int fd, struct file_section *data,
			  struct error *err);
/* Follows one of perf's own records. Returns what is wrong with it, or NULL. */
const char *perf_header_apply(struct perf_header *header, const struct raw_record *record);
/* NULL if the file does not tell which build @path was. */
const struct build_id *perf_header_build_id(const struct perf_header *header, const char *path);
void perf_header_free(struct perf_header *header);

/* A copy of text that ends with a NUL or with @text, for the caller to free. */
static inline char *extent_dup(struct extent text)
{
	return xstrndup(text.at, text.left);
}

/* Replaces whatever could act on a terminal or in JSON. */
void name_make_printable(char *name);
