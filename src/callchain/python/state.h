/* What capture keeps for Python frames. */
#pragma once

#include "frames.h"

/* A zeroed one is ready. */
struct python {
	struct python_frames frames;
	struct frame *native;
	uint64_t *stack_pointers;
	size_t room;	    /* in both */
	struct map settled; /* interpreters that have given frames or had their notice, by path */
	bool has_seen_loop;
};
