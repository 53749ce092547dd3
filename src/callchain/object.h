/* What code is mapped from: a file, the vDSO, a process's JIT compiler, the kernel. */
#pragma once

#include "python/interpreter.h"
#include <ttop/base/map.h>
#include <ttop/debuginfo/unwind_tables.h>
#include <ttop/process/mapped_file.h>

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

enum load_state {
	LOAD_IDLE,
	LOAD_RUNNING,
	LOAD_DONE,
};

/* One reading of the file. It is the loader's while it runs, and otherwise capture's. */
struct object_load {
	_Atomic enum load_state state;
	bool wants_tables, succeeded;
	struct image image;
	struct python_interpreter python;
	struct unwind_tables *tables;
};

struct object {
	struct shared shared;
	enum object_kind kind;
	struct mapped_file *file; /* NULL for the kernel and for nowhere */
	const struct string *path;
	/* Constant once @has_image is set, which is before any request goes to the namer. */
	bool has_image;
	struct image image;
	struct python_interpreter python;
	uint64_t content_hash; /* by build id, where there is one */

	struct object_load load;
	/* The rest is capture's. */
	bool is_unreadable; /* the latest load failed; the next sweep allows another */
	struct unwind_tables *tables;
	struct map sites;
	uint64_t unused_since, tables_idle_since;
	off_t perf_map_size;
	struct jvm *jvm; /* if that is what has generated the code */
	uint64_t next_jvm_search_ns;
};

struct object *object_alloc(enum object_kind kind, struct mapped_file *file);
/* Whether @fd, from mapped_file_begin(), holds another program than the one that was mapped. */
bool object_was_rewritten(const struct object *object, int fd);
/* On the loader's thread: fills in @object->load. */
void object_load(struct object *object);
/* In capture: takes the result of a load that is done. */
void object_finish_load(struct object *object);
