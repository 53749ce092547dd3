/* Sites in a binary or in vmlinux: functions, their inlined copies, and lines. */
#pragma once

#include "site.h"

int sites_in_file(struct resolver *resolver, const struct probe_definition *definition,
		  struct sites *out, struct name_list *notes, struct error *err);
