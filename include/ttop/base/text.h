/* Questions about C strings. */
#pragma once

#include <ctype.h>
#include <stdint.h>
#include <string.h>
#include <ttop/base/macros.h>

static inline bool starts_with(const char *text, const char *start)
{
	return !strncmp(text, start, strlen(start));
}

static inline bool ends_with(const char *text, const char *end)
{
	size_t length = strlen(text);

	return length >= strlen(end) && !strcmp(text + length - strlen(end), end);
}

/* What follows @start; NULL if @text does not start with it. */
static inline const char *text_after(const char *text, const char *start)
{
	return starts_with(text, start) ? text + strlen(start) : NULL;
}

/* Whether it can be part of a name in C. */
static inline bool is_word_character(char c)
{
	return isalnum((unsigned char)c) || c == '_';
}

/* The ending of a regular noun after this number. */
static inline const char *plural(uint64_t count)
{
	return count == 1 ? "" : "s";
}

/* Whether @text matches one of the shell patterns in @globs, which spaces separate. */
bool matches_any(const char *text, const char *globs);
