/* A definition's arguments, as each site can fetch them. */
#pragma once

#include "src/sources/probes/sites/site.h"

/* One site's arguments as tracefs wants them. */
struct site_arguments {
	struct buffer text;	 /* " name=FETCH:TYPE" for each */
	struct buffer signature; /* sites with the same one can share an event */
};

/*
 * Fills one entry of @out for each site. @at_return picks the arguments of a return probe. Returns
 * 1 with @err set if no site has one of the variables.
 */
int sites_fetch(struct resolver *resolver, const struct sites *sites,
		const struct probe_definition *definition, bool at_return,
		struct site_arguments *out, struct name_list *notes, struct error *err);
