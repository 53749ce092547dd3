/* Finding programs and libraries by name. The caller frees the paths. */
#pragma once

#include <ttop/base/error.h>
#include <ttop/sources/probe_choices.h>

/* The programs in which probes will fire. */
struct probed_programs {
	struct id_list pids;
	const char *command; /* the name of the traced command, or NULL */
	bool any;	     /* the target is not a set of processes */
};

/* The path that @name stands for in a definition. NULL sets @err. */
char *binary_find(const char *name, const struct id_list *pids, struct error *err);
/* As the shell and the dynamic linker find them, or NULL. @search_path is that of @user, if any. */
char *program_find(const char *name);
char *library_find(const char *name, const char *search_path, const char *user);

/* Adds what @pids map, then the programs on PATH and the system's libraries. */
void binaries_list(const struct id_list *pids, struct probe_choices *out);
/*
 * Adds a path to each file whose code @pid maps, with the process's name for it as the detail.
 * Returns whether it also has code that is in no file.
 */
bool binaries_mapped(pid_t pid, struct probe_choices *out);
bool is_same_file(const char *a, const char *b);
