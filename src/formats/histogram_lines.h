/* Histograms as text or as JSON lines. */
#pragma once

#include <ttop/aggregate/histograms.h>
#include <ttop/formats/output.h>

/* They are written in their present order. With @names_keys, a heading is like "comm=dd". */
int histograms_write_text(struct histograms *histograms, bool names_keys, struct output *output,
			  struct error *err);
int histograms_write_json(struct histograms *histograms, struct output *output, struct error *err);
