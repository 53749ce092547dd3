/* The file system as the process of a frame saw it. */
#pragma once

#include <ttop/callchain/frame_files.h>

struct target_view {
	int root;
	struct buffer chroot;	 /* the path of @root for ttop, if it has one other than / */
	struct buffer directory; /* the working directory below @root; empty if unknown */
};

/* Gives this thread the rights of the process's user for good. False if its root is unknown. */
bool target_view_enter(struct target_view *view, const struct frame_query *query);
void target_view_free(struct target_view *view);
/* The paths of what was mapped before ttop attached are those outside a chroot. */
const char *target_view_path(const struct target_view *view, const char *path);
