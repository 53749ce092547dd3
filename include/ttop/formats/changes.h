/* A diff as batch output; diff_format() gives its text. */
#pragma once

#include <ttop/explain/diff.h>
#include <ttop/formats/output.h>

/* The first @limit changes, in the frame of JSON lines of the bad run. */
int changes_write_json(struct output *output, const struct diff *diff, size_t limit,
		       const struct trace_info *info, const struct totals *totals,
		       struct error *err);
/* A line for each callchain, with its amounts in the good run and in the bad one. */
int changes_write_folded(struct output *output, const struct diff *diff, bool by_time,
			 struct error *err);
