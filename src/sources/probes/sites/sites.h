/* Finds the sites of a definition. */
#pragma once

#include "site.h"

/* Adds at least one site, and @notes for the user. With @want_dwarf, the kernel's is used too. */
int sites_find(struct resolver *resolver, const struct probe_definition *definition,
	       bool want_dwarf, struct sites *out, struct name_list *notes, struct error *err);
void sites_free(struct sites *sites);
