/* Finds the names of two runs that differ only in what was made up: pids, dates, random words. */
#pragma once

#include <ttop/base/map.h>
#include <ttop/explain/diff.h>

struct name_use {
	const char *text;
	enum side side;
	bool is_created; /* the run made a file of this name, which had to be free */
	uint64_t *key;	 /* the result */
};

/*
 * Gives equal keys to the names that stand for the same thing. Only a word that the other run lacks
 * at its place can count as made up. @ids has the process and thread ids of each side as keys.
 */
void names_match_temporary(const struct name_use *uses, size_t count,
			   const struct map *const ids[SIDE_COUNT]);
