/* The names of a process's mappings, and its resident size. It runs in capture. */
#pragma once

#include <ttop/base/map.h>

#include "src/sources/faults/fault.h"

/* A process's resident size; 0 bytes if it was gone before it could be read. */
struct resident {
	uint64_t bytes, read_ns;
	uint64_t baseline;
	bool has_baseline;
	unsigned int faults_since_read;
};

/* Limits how often /proc is read. A zeroed one is ready. */
struct memory_cache {
	uint64_t maps_read_ns;
	struct map residents; /* by pid */
};

/* A path, "[anon]", "[heap]", "[stack]" and so on. */
const char *mapping_name(const struct address_space *space, const struct mapping *mapping);
bool mapping_is_file(const struct mapping *mapping);
/* The mapping at the fault's address; NULL if there was none, or it is not known. */
const struct mapping *memory_find_mapping(struct memory_cache *cache, struct thread *thread,
					  const struct fault *fault);
const struct resident *memory_resident(struct memory_cache *cache, const struct fault *fault);
/* After an exec, all that is resident is growth. */
void memory_note_exec(struct memory_cache *cache, pid_t pid);
void memory_note_exit(struct memory_cache *cache, pid_t pid);
void memory_cache_clear(struct memory_cache *cache);
