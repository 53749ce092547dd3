/* Files for other viewers. See docs/exchange.md. */
#pragma once

#include <ttop/formats/output.h>

/* These borrow @output. @sum, which may be NULL, names the field that pprof shows first. */
struct sink *pprof_sink_alloc(struct output *output, const char *sum);
struct sink *trace_json_sink_alloc(struct output *output);
