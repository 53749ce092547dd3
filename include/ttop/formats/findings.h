/* Findings as batch output. */
#pragma once

#include <ttop/formats/output.h>

/* A sink that writes the best @limit findings at the end, as text or JSON lines. */
struct sink *findings_sink_alloc(struct output *output, bool json, size_t limit);
