#pragma once

#include <ttop/callchain/variables.h>

/* @frame counts the user's frames of machine code, from the innermost. */
void variable_pack(struct buffer *out, size_t frame, size_t inline_depth,
		   const struct variable *variable);
