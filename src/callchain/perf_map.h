/* /tmp/perf-PID.map, in which a JIT compiler lists its code: "START SIZE NAME" a line. */
#pragma once

#include "object.h"

struct perf_map_entry {
	uint64_t start;
	uint32_t size;
	uint32_t name;	  /* an offset in names */
	uint32_t earlier; /* in the same bucket: its index plus 1, or 0 */
};

/* A zeroed one is empty. */
struct perf_map {
	VECTOR(struct perf_map_entry) entries; /* in the file's order */
	struct map buckets;		       /* each one's latest entry, as in @earlier */
	struct buffer names;
	ino_t inode;
	off_t first, next; /* the part of the file that has been read */
};

/* These two are quick enough for the capture thread. */
void perf_map_locate(struct perf_map_place *place, pid_t pid);
off_t perf_map_size(const struct perf_map_place *place);

/* Reads what has been appended. */
void perf_map_update(struct perf_map *map, const struct perf_map_place *place);
/* Adds the whole lines in @text, and returns their length. */
size_t perf_map_parse(struct perf_map *map, const char *text, size_t length);
/* The latest name for @address, or NULL. */
const char *perf_map_find(const struct perf_map *map, uint64_t address, uint64_t *offset);
void perf_map_free(struct perf_map *map);
