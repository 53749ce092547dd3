/* What code is mapped from: a file, the vDSO, a process's JIT compiler, the kernel. */
#pragma once

#include "rule.h"
#include <ttop/base/map.h>
#include <ttop/callchain/space.h>

enum object_kind {
	OBJECT_FILE,
	OBJECT_JIT,
	OBJECT_KERNEL,
	OBJECT_NOWHERE, /* stands for all addresses without code */
};

enum site_kind {
	SITE_INSTRUCTION,
	SITE_RETURN,
	SITE_DATA,
};

/* All that capture needs to know of one place in an object. */
struct site {
	struct location *location;
	struct rule rule;
	struct saved_register saves[];
};

/* Where a process's /tmp/perf-PID.map is. */
struct perf_map_place {
	int directory; /* its own /tmp, held so that the map outlives it; or -1 */
	pid_t pid;     /* in its own namespace */
	uid_t owner;
};

/* A process and its forebears, latest first, which probably share its root. 0 ends the list. */
struct lineage {
	pid_t pids[4];
};

struct object {
	struct shared shared; /* its hash tells one file's contents from another's */
	/* These are constant, and the worker reads them. */
	enum object_kind kind;
	const struct string *path;
	struct lineage lineage;
	struct image image;
	struct perf_map_place perf_map;
	/* These need the capture lock. */
	uint64_t key;
	struct map sites;
	struct unwind_tables *tables;
	uint64_t unused_since, tables_idle_since;
	off_t perf_map_size;
	bool was_silent; /* some sites were made while its file system did not answer */
};

static inline uint64_t site_key(uint64_t offset, enum site_kind kind)
{
	return offset << 2 | kind;
}

/* @offset is an address for data and where there is no file. Valid until symbols_collect(). */
const struct site *site_create(struct symbols *symbols, struct object *object, uint64_t offset,
			       enum site_kind kind);

static inline const struct site *site_find(struct symbols *symbols, struct object *object,
					   uint64_t offset, enum site_kind kind)
{
	const struct site *site = map_get(&object->sites, site_key(offset, kind));

	return site ? site : site_create(symbols, object, offset, kind);
}

/* Objects belong to @symbols, which frees them a while after their last other reference is gone. */
struct object *object_add(struct symbols *symbols, enum object_kind kind, const char *path,
			  uint64_t hash);
/* NULL if the mapping holds generated code. */
struct object *object_for_mapping(struct symbols *symbols, const struct lineage *lineage,
				  const struct mapping_record *record);
struct object *object_for_jit(struct symbols *symbols, pid_t pid);
/* Says once that a file system does not answer. */
void object_report_silence(struct symbols *symbols, const char *path);
