/* The walks that are remembered; see ttop/callchain/known_walks.h. */
#pragma once

#include <ttop/base/vector.h>

#define KNOWN_WALKS 4096

/* A zeroed one is empty. */
struct known_walks {
	struct known_walk *walks[KNOWN_WALKS];
	uint32_t seen[KNOWN_WALKS]; /* hashes of the stacks that were walked once */
	size_t bytes;
	VECTOR(struct known_walk *) replaced; /* their stacks may still be in use */
};

void known_walks_collect(struct known_walks *known);
void known_walks_forget(struct known_walks *known);
