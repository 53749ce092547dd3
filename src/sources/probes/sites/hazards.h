/*
 * The kernel's return probe replaces a return address on the stack and expects calls to return in
 * order. That corrupts a program that switches, moves or unwinds its stacks.
 */
#pragma once

#include <ttop/base/map.h>

#include "binaries.h"

enum hazard_level {
	HAZARD_NONE,
	HAZARD_POSSIBLE, /* code that could not be examined may run */
	HAZARD_FOUND,
};

struct hazard {
	enum hazard_level level;
	bool is_go;
	char reason[320]; /* "/usr/bin/app switches stacks" */
};

/* What is known about the files examined so far. A zeroed one is empty. */
struct hazard_cache {
	struct map files;
	unsigned int question;
};

/* Examines @path, the programs that may call @function there, and their libraries. */
struct hazard hazard_find(struct hazard_cache *cache, const struct probed_programs *programs,
			  const char *path, const char *function);
void hazard_cache_free(struct hazard_cache *cache);
