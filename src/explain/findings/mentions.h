/* Matches what a program wrote with the calls that failed. */
#pragma once

#include "suspect.h"

enum mention mention_in(const char *line, const struct suspect *suspect);
/* Whether @word stands in @line by itself, and not as a part of a longer name or number. */
bool line_has_word(const char *line, const char *word, size_t length);
