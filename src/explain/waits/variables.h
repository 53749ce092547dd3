/* The names of a process's static variables. */
#pragma once

#include "survey.h"

/* Adds "cache_lock" or "pool+0x28" for an address in the caller. False if it has no name. */
bool variable_name(struct survey *survey, const struct wait_call *call, uint64_t address,
		   struct buffer *out);
