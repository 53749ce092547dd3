/* Tells whether a file holds CPython, and which. */
#pragma once

#include <ttop/callchain/python_copy.h>
#include <ttop/debuginfo/elf_file.h>
#include <ttop/debuginfo/elf_image.h>

/* Addresses are those of the link. All is zero for any other file. */
struct python_interpreter {
	uint64_t code_type;
	uint64_t loop_start, loop_size; /* the evaluation loop, which runs frames */
	uint32_t version;		/* as PY_VERSION_HEX; 0 if it is older than 3.8 */
};

/* It reads the file, so it is not for the capture thread. */
void python_interpreter_read(struct python_interpreter *interpreter, struct elf_file *file,
			     const struct image *image);
/* NULL for a version that ttop does not know. */
const struct python_layout *python_layout_of(const struct python_interpreter *interpreter);
/* Whether frames that were copied with the layout of this index have been read correctly. */
bool python_layout_fits(const struct python_layout *layout, uint32_t index);
