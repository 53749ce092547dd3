/* /tmp/perf-PID.map, in which a JIT compiler lists its code: "START SIZE NAME" a line. */
#pragma once

#include <ttop/base/map.h>
#include <ttop/base/vector.h>
#include <ttop/process/mapped_file.h>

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

/* This is quick enough for the capture thread. */
off_t perf_map_size(struct mapped_file *jit);

/* Reads what has been appended. */
void perf_map_update(struct perf_map *map, struct mapped_file *jit);
/* Adds the whole lines in @text, and returns their length. */
size_t perf_map_parse(struct perf_map *map, const char *text, size_t length);
/* The latest name for @address, or NULL. */
const char *perf_map_find(const struct perf_map *map, uint64_t address, uint64_t *offset);
void perf_map_free(struct perf_map *map);
