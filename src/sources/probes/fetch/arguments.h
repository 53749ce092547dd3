/* A definition's arguments, as each site can fetch them. */
#pragma once

#include "fields.h"
#include "src/sources/probes/sites/site.h"

/* The name of the field for the argument at @index. The caller frees it. */
char *argument_field_name(const struct probe_definition *definition, size_t index);
/*
 * No probe can read a float in its register, but code that is not optimised stores its parameters.
 * If such a one is wanted, this moves a function's entry to where that is done.
 */
void sites_reach_floats(struct sites *sites, const struct probe_definition *definition);

/*
 * Fills one entry of @out for each site. @at_return picks the arguments of a return probe. Returns
 * 1 with @err set if no site has one of the variables.
 */
int sites_fetch(struct resolver *resolver, const struct sites *sites,
		const struct probe_definition *definition, const char *filter, bool at_return,
		struct site_arguments *out, struct name_list *notes, struct error *err);
