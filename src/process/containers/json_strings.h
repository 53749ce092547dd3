/* The strings of a JSON text, which is all that a runtime's files are read for. */
#pragma once

#include <ttop/base/buffer.h>

/* Set @at to a text that ends with a NUL, and zero the rest. */
struct json_strings {
	const char *at;
	int depth;	   /* 1 for a member of the outermost object */
	struct buffer key; /* the latest; for an array's item, that of the array */
	struct buffer value;
};

/* Steps to the next string that is no key. False at the end, and the buffers are then freed. */
bool json_strings_next(struct json_strings *json);
