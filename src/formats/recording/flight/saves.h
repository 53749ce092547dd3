/* The files of a flight recorder: their names, and which of them make room for a new one. */
#pragma once

#include <ttop/base/buffer.h>
#include <ttop/base/error.h>

/* Fails unless files can be made beside @path. */
int saves_check_place(const char *path, struct error *err);

/*
 * Writes @contents beside @path, under a name made of that and of the time, and leaves at most
 * @most such files. One that @is_repeat gives way before the others. Returns the new file's path,
 * for the caller to free, or NULL.
 */
char *saves_add(const char *path, const struct buffer *contents, bool is_repeat, unsigned int most,
		struct error *err);
