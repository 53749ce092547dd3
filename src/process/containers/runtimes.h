/* Finds names in the runtimes' files. No daemon is asked, since it may be the trouble. */
#pragma once

#include "layouts.h"

/* What the process that started a container tells of it: containerd's shim, or conmon. */
struct container_monitor {
	char bundle[4096]; /* the directory of its config.json; or empty */
	char name[CONTAINER_NAME_SIZE];
};

/* Fills in the names of the container with @facts->id, from the files below the directory @root. */
void runtimes_name(struct container_facts *facts, int root,
		   const struct container_monitor *monitor);
/* Whether containerd runs a container by an id that its user chose, as ctr does. */
bool runtimes_has_task(int root, const char *namespace, const char *id);
