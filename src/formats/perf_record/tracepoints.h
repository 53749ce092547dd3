/* The formats of tracepoints that a perf.data file brings along. */
#pragma once

#include "header.h"

struct tracepoint_format {
	char *system, *name; /* printable */
	struct buffer text;
};

/*
 * Finds the format with @id in the file's tracing data. libtraceevent trusts what it parses, so the
 * text is written anew, and has only the fields that are declared in a plain way.
 */
bool tracepoint_format_find(struct tracepoint_format *format, const struct buffer *tracing_data,
			    uint64_t id);
void tracepoint_format_free(struct tracepoint_format *format);
