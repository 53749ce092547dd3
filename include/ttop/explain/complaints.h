/* Tells a program's error messages from the rest of what it writes. */
#pragma once

#include <stdbool.h>

/* Whether the line has the words of an error message in English. */
bool line_is_complaint(const char *line);

/* How surely a line is the one that says what went wrong. */
enum gravity {
	GRAVITY_NONE,
	GRAVITY_COMPLAINT,
	GRAVITY_GRAVE,	  /* it has a word like "error", or the program has signed it */
	GRAVITY_LABELLED, /* that word is its label, as in "fatal:", "KeyError:" or "[emerg]" */
};

enum gravity line_gravity(const char *line, const char *comm);
