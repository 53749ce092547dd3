/* The lists behind completion and behind -F, -V and -L. */
#pragma once

#include "src/sources/probes/sites/site.h"

/* @binary is NULL for the kernel. */
int choices_of_functions(struct resolver *resolver, const char *binary, struct probe_choices *out,
			 struct error *err);
/* The variables at the definition's place; with a @parent expression, its members. */
int choices_of_variables(struct resolver *resolver, const struct probe_definition *definition,
			 const char *parent, struct probe_choices *out, struct error *err);
/* Every line of the function, from its first. @title gets "FUNC@FILE:LINE". */
int choices_of_lines(struct resolver *resolver, const struct probe_definition *definition,
		     struct buffer *title, struct probe_choices *out, struct error *err);
