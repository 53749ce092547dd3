/* The lists behind completion and behind -F, -V and -L. */
#pragma once

#include "src/sources/probes/sites/site.h"

/* @binary is NULL for the kernel. */
int choices_of_functions(struct resolver *resolver, const char *binary, struct probe_choices *out,
			 struct error *err);
/* The variables at the definition's place; with a @parent expression, its members. */
int choices_of_variables(struct resolver *resolver, const struct probe_definition *definition,
			 const char *parent, struct probe_choices *out, struct error *err);

struct line_range {
	uint32_t first, last;
};

/* The lines in @range of the function or the file. @title gets "FUNC@FILE:LINE" or "FILE:LINE". */
int choices_of_lines(struct resolver *resolver, const struct probe_definition *definition,
		     struct line_range range, struct buffer *title, struct probe_choices *out,
		     struct error *err);
