/* Decodes the copies of a code object's parts. Their bytes are the traced program's: untrusted. */
#pragma once

#include <ttop/base/buffer.h>
#include <ttop/callchain/python_copy.h>

struct python_bytes {
	const uint8_t *data;
	size_t size;
};

/* The characters of a str's copy, and the bytes of each. None unless it is whole. */
struct python_bytes python_characters(const struct python_layout *layout, struct python_bytes copy,
				      size_t *width);
/* Adds them as UTF-8. Surrogates that stand for a file name's bytes become those bytes. */
void python_add_text(struct buffer *out, struct python_bytes characters, size_t width);
/* The line that @frame runs, by the copy of its line table. 0 if it has none, or that was cut. */
uint32_t python_line(const struct python_layout *layout, const struct python_frame *frame,
		     struct python_bytes copy);
