/*
 * A rule recognises one kind of cause. If it finds that kind, it says what it saw and returns true.
 * It never guesses: a wrong cause is worse than none.
 */
#pragma once

#include "src/explain/facts/inquiry.h"

typedef bool cause_rule(struct inquiry *inquiry);

#define RULE(function, errors, calls) cause_rule function;
#include "rules.def"
#undef RULE

/* In the table, these stand in the place of an errno. */
enum {
	NOT_ENTERED = -1, /* any errno from a call that the kernel never entered */
	DEATH = -2,	  /* a fatal signal or an exit */
	REMARKED = -3,	  /* any errno for which the kernel gave a text */
	OF_KIND = -4,	  /* any failure; the globs match the kind of event instead of the call */
};
