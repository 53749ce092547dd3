/* What a failed call wanted of its files, and where those are now. */
#pragma once

#include "inquiry.h"
#include "path_walk.h"

struct path_use {
	int access; /* R_OK, W_OK, X_OK */
	bool creates, removes, executes, follows_last;
	bool needs_owner; /* it changes the mode, owner or times */
};

/* A call has at most two paths: rename() and link() also have the new name. */
enum which_path {
	FIRST_PATH,
	NEW_PATH,
	PATH_COUNT
};

/* The first path, or a Unix socket's address, as the event has it. NULL if it is not whole. */
const char *event_first_path(const struct event *event);

struct path_use path_use_of(const struct inquiry *inquiry, enum which_path which);
/*
 * Follows one of the call's paths. False if it has none, or if its start is unknown. Either way
 * the caller ends with path_walk_free().
 */
bool walk_call_path(struct inquiry *inquiry, enum which_path which, struct path_walk *walk);
/* The same for any absolute path. */
bool walk_absolute(struct inquiry *inquiry, const char *path, struct path_walk *walk);
/* The same for the file of the call's descriptor, or else of its path. False unless it exists. */
bool walk_call_file(struct inquiry *inquiry, struct path_walk *walk);

typedef bool path_test(struct inquiry *inquiry, const struct path_use *use, struct path_walk *walk);

/* Follows each of the call's paths, until @test returns true for one. */
bool any_call_path(struct inquiry *inquiry, path_test *test);
/* The same, but a call without a path has the file of its descriptor tested. */
bool any_call_file(struct inquiry *inquiry, path_test *test);

/* The name of the call's descriptor, which the caller frees; NULL if it is unknown. */
char *descriptor_name(struct inquiry *inquiry);
/* The mount of the file or directory at which @walk ended; NULL if it is unknown. */
const struct mount *walk_mount(struct inquiry *inquiry, const struct path_walk *walk);
