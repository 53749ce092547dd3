/* Adds all the probes of a definition, which may have a list and globs. */
#pragma once

#include "probe.h"

/*
 * All or none, but for matches of a glob that cannot be probed. The first takes the place of
 * @replaced, if any. Adds their @labels, unless that is NULL, and @notes for the user.
 */
int probes_add_all(struct probe_source *probes, const char *text, struct probe *replaced,
		   struct name_list *labels, struct name_list *notes,
		   struct probe_failure *failure);
/* Arms those that are on. A glob's match that the kernel refuses is switched off with a notice. */
int probes_arm_all(struct probe_source *probes, struct probe_failure *failure);
/* The texts of the single probes. */
int probes_expand(struct probe_source *probes, const char *text, struct name_list *out,
		  struct error *err);
