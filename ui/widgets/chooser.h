/* A list that narrows to what is typed, the best match first. A zeroed one is empty. */
#pragma once

#include <ttop/base/vector.h>

#include "scroller.h"
#include "ui/terminal/canvas.h"

struct choice {
	char *name;   /* what is matched; it is escaped when drawn */
	char *detail; /* shown dim beside it; may be NULL */
	uint64_t id;
};

/* Any thread may fill one. */
struct choices {
	VECTOR_FIELDS(struct choice);
};

void choices_add(struct choices *choices, const char *name, const char *detail, uint64_t id);
void choices_free(struct choices *choices);

struct chooser {
	struct choices choices;
	bool matches_details; /* typed text is also looked for, whole, in the details */
	VECTOR(struct chooser_match {
		uint32_t index;
		int32_t score;
	})
	matches;
	struct scroller scroller;
	char *typed;
};

/* Takes over @choices in place of the earlier ones. */
void chooser_set(struct chooser *chooser, struct choices *choices);
/* Cheap if @typed has not changed. */
void chooser_narrow(struct chooser *chooser, const char *typed);
/* Handles Up, Down, Ctrl-P, Ctrl-N, PgUp and PgDn. */
bool chooser_key(struct chooser *chooser, int key);
bool chooser_uses_key(int key);
/* NULL if nothing matches. */
const struct choice *chooser_selected(const struct chooser *chooser);
void chooser_draw(struct chooser *chooser, struct rect area);
void chooser_free(struct chooser *chooser);
