/* Turns a definition with a glob into one for each event, function or marker that it matches. */
#pragma once

#include "plan.h"

/* Each is an event of its own, which the kernel takes about 50 ms to remove. */
#define GLOB_MAX_FUNCTIONS 256
#define GLOB_MAX_EVENTS 1000

struct expansion {
	struct name_list texts;
	char *glob; /* as it was typed; NULL if the definition has none */
	/* Matches that could not be probed, which is no mistake of the user's. */
	size_t left_out;
	struct error first_failure;
};

/*
 * Gives at least one text. It also settles what the parser cannot: whether A:B is an event or a
 * library's function, and whether a bare name is a variable to watch.
 */
int expansion_make(struct expansion *out, const struct planner *planner, const char *text,
		   struct error *err);
/* Notes that a text has failed with @err. Returns whether to go on with the others. */
bool expansion_leave_out(struct expansion *expansion, const struct error *err);
/* After the last text: fails if all have, and else adds a note on those that did. */
int expansion_conclude(const struct expansion *expansion, struct name_list *notes,
		       struct error *err);
void expansion_free(struct expansion *expansion);
