/*
 * The files that were named without debug information, so that their locations can be named again
 * when the user has it fetched. All of this is the namer's.
 */
#pragma once

#include "src/callchain/object.h"
#include <ttop/callchain/location.h>
#include <ttop/debuginfo/debuginfod.h>

struct stripped_files {
	VECTOR(struct stripped_file *) files;
	struct map by_id;
	size_t places, places_after_pruning;
};

/* Where the debug files of @object are sought. */
struct debug_search object_debug_search(const struct object *object);

void stripped_files_free(struct stripped_files *stripped);
/* Remembers @location, which was named by @address, for as long as anyone else holds it. */
void stripped_files_add(struct stripped_files *stripped, const struct object *object,
			struct location *location, uint64_t address, bool in_call);
/* The debug file that was fetched for @id, or NULL. */
const char *stripped_files_debug_path(const struct stripped_files *stripped,
				      const struct build_id *id);

/* The file that @location lies in; NULL if it has no build id. */
struct stripped_file *stripped_files_find(const struct stripped_files *stripped,
					  const struct location *location);
/* Renames from a debug file that has been installed meanwhile. False if there is none. */
bool stripped_file_try_installed(struct stripped_file *file, const struct notifier *notifier);
/* Asks for the debug file, again if that has failed before. */
void stripped_file_want(struct stripped_file *file, struct debuginfod *client);
/* Renames from the wanted debug files that have arrived. Returns whether any has. */
bool stripped_files_collect(struct stripped_files *stripped, struct debuginfod *client,
			    const struct notifier *notifier);
