/*
 * The kernel fetches only strings that end with a NUL. Others take several fields, whose names say
 * how they belong together, so that a probe that was kept from another run reads the same.
 */
#pragma once

#include <ttop/base/macros.h>

#define COUNTED_STRING_MAX 256
#define COUNTED_STRING_TYPE "x64[32]"
/* The longest text that a filter can compare such a string with. */
#define COMPARED_STRING_MAX 64

/* After the name of a pointer: the string object's text. */
#define SUFFIX_TEXT "__s"
/* After the name of a string's bytes: their number, or libc++'s object, which holds short ones. */
#define SUFFIX_LENGTH "__n"
#define SUFFIX_OBJECT "__o"
/* The same, and then OFFSET_SIZE: some of the bytes as a number, which a filter can test. */
#define SUFFIX_CHUNK "__c"

/* The size of the next chunk when @left bytes remain to be compared. */
static inline size_t string_chunk_size(size_t left)
{
	return left >= 8 ? 8 : left >= 4 ? 4 : left >= 2 ? 2 : left;
}
