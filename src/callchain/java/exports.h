/*
 * The dynamic symbols of a loaded library, from the process's memory. Its file could only be read
 * on another thread, by which time a short-lived JVM may be gone.
 */
#pragma once

#include "memory.h"

/*
 * Sets each of @addresses to that of the symbol @prefix plus the same one of @names. The file's
 * start is loaded at @near or a little below. False unless all are found.
 */
bool exports_find(struct vm_memory *memory, uint64_t near, const char *prefix,
		  const char *const *names, uint64_t *addresses, size_t count);
