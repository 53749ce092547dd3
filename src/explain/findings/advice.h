/* The next step after a finding. The caller frees it; NULL if there is none. */
#pragma once

#include "suspect.h"

char *advise_on_failure(const struct suspect *suspect);
char *advise_on_exit(const struct event *exit, bool has_last_words);
