/* The paths of cgroup ids, remembered beyond a cgroup's removal. A zeroed one is empty. */
#pragma once

#include <ttop/base/map.h>
#include <ttop/base/shared.h>

struct cgroups {
	struct map paths;
};

void cgroups_note(struct cgroups *cgroups, uint64_t id, const char *path, size_t length);
/* Valid until the next call, and beyond with a reference. NULL if it cannot be found. */
const struct string *cgroups_path(struct cgroups *cgroups, uint64_t id);
void cgroups_free(struct cgroups *cgroups);
