/* Tells a program's error messages from the rest of what it writes. */
#pragma once

#include <stdbool.h>

/* Whether the line has the words of an error message in English. */
bool line_is_complaint(const char *line);
