/* A grouping of the top view by fields that the user named. */
#pragma once

#include "ui/pane.h"

struct typed_grouping {
	struct grouping grouping;
	struct name_list texts; /* owns what the grouping points at */
};

/* Copies the fields, up to the first NULL. The caller frees the result's texts. */
struct typed_grouping typed_grouping_of(const char *const keys[MAX_GROUP_KEYS]);
