/* The variables that can be read at a site. */
#pragma once

#include "operand.h"
#include "src/sources/probes/sites/site.h"

/* What can be fetched at a site. */
struct site_values {
	struct variables variables;
	struct c_type result;
	bool typed; /* DWARF or BTF describes the function */
};

void site_read_values(struct resolver *resolver, const struct sites *sites, const struct site *site,
		      struct site_values *out);
/* Evaluates "VAR->FIELD". Returns 1 with @err set if the site has no such variable. */
int site_evaluate(const struct sites *sites, const struct site *site,
		  const struct site_values *values, const char *expression, struct operand *out,
		  struct error *err);

/* Says in @err that there is no variable @name, and what there is. Returns 1. */
int site_refuse_unknown(const struct sites *sites, const struct site_values *values,
			const char *name, struct error *err);
