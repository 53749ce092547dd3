/* Failures that the C library and the loader have on behalf of every program. */
#pragma once

#include <ttop/event/event.h>

/* Whether it is a vain look for a locale, a message catalogue or another optional file of libc. */
bool failure_is_optional_file(const struct event *event);
/* The same by its path alone, whatever came of the look. */
bool path_is_optional_file(const char *path);
/* Whether it is the loader looking for a library in one place of several. */
bool failure_is_library_try(const struct event *event);
/* Whether it comes from a library's constructor, which the loader runs for every program. */
bool failure_is_in_constructor(const struct event *event);
/* Whether it is a vain look for a file like ~/.netrc, which by custom need not exist. */
bool failure_is_dot_file(const struct event *event);
