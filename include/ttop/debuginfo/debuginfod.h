/* Downloads debug files on a thread of its own. One thread at a time asks. */
#pragma once

#include <ttop/base/notifier.h>
#include <ttop/debuginfo/elf_names.h>

struct debuginfod;

/* NULL, after a notice, if there is no client library or no server. @on_done is told of each. */
struct debuginfod *debuginfod_alloc(const struct notifier *notifier, void (*on_done)(void *context),
				    void *context);
/* Gives up what is under way. */
void debuginfod_free(struct debuginfod *client);

/* False while the download is worth waiting for. Then it sets @path to the file, or to NULL. */
bool debuginfod_fetch(struct debuginfod *client, const struct build_id *id, const char *name,
		      const char **path);
/* The same for the file that dwz has moved a part of @file's DWARF to, which @file then uses. */
bool debuginfod_fetch_common(struct debuginfod *client, struct elf_file *file, const char *name);
/* Lets the next debuginfod_fetch() try again. */
void debuginfod_forget_failure(struct debuginfod *client, const struct build_id *id);
