/* Matching what people type against lists of names. */
#pragma once

#include <ttop/base/macros.h>

#define FUZZY_NO_MATCH INT32_MIN

/* How well @name contains the letters of @typed in order, in any case. Higher is better. */
int32_t fuzzy_score(const char *typed, const char *name);

/* Finds the name nearest to a mistyped one: set @typed, offer each name, read @best. */
struct suggestion {
	const char *typed;
	const char *best; /* NULL while nothing is near */
	size_t distance;
};

void suggestion_offer(struct suggestion *suggestion, const char *name);
