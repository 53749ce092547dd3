/* Remembers the last shared library that each recent process looked for and did not find. */
#pragma once

#include <sys/types.h>
#include <ttop/event/event.h>

#define LIBRARY_SEARCHES 64

/* A zeroed one is empty. */
struct library_searches {
	struct library_search {
		pid_t pid;
		struct buffer tries; /* paths, a NUL after each */
	} of_process[LIBRARY_SEARCHES];
};

/* For a call on @path that gave ENOENT, or with @found for one that succeeded. */
void library_searches_note(struct library_searches *searches, pid_t pid, const char *path,
			   bool found);
/* Ends the process's search, and returns its tries with a reference; NULL if there is none. */
const struct string *library_searches_take(struct library_searches *searches, pid_t pid);
/* Empties it, as is needed after events were lost. */
void library_searches_free(struct library_searches *searches);
