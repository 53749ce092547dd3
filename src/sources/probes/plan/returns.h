/* Chooses how the returns of a program's function are probed. */
#pragma once

#include <ttop/debuginfo/code.h>

#include "src/sources/probes/sites/site.h"

struct return_plan {
	bool at_instructions; /* else by the kernel's return probe */
	bool in_goroutine;
	struct function_exits exits;
	size_t ends[SITES_MAX]; /* for each site, the index after its last exit */
};

/* Fills the zeroed @out; the caller frees its exits. Only a run can pair returns @with_entries. */
int returns_plan(struct resolver *resolver, const struct sites *sites,
		 const struct probe_definition *definition, bool with_entries,
		 struct return_plan *out, struct name_list *notes, struct error *err);
/* Whether a return probe that a tracefs line gives at PATH:OFFSET may be used. */
int returns_check_line(struct resolver *resolver, const char *place, struct name_list *notes,
		       struct error *err);
