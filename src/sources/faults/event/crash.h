/* Why a fault ended in a signal, in words. It runs in capture. */
#pragma once

#include "src/sources/faults/fault.h"

/* Fills the empty @out with the last lines that the process printed just before. */
void crash_message(const struct fault *fault, struct buffer *out);
/* "stack overflow", "failed assertion". @message may be empty. */
const char *crash_cause(const struct fault *fault, const struct address_space *space,
			const char *message);
