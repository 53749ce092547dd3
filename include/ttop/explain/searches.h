/*
 * Recognises searches along a path list: one thread failing with ENOENT on the same file name in
 * one directory after another, until it finds the file or gives up. A zeroed one is empty.
 */
#pragma once

#include <ttop/event/store.h>

#define OPEN_SEARCHES 256

enum search_flag {
	SEARCH_TRY = 1 << 0,	   /* a look for the file */
	SEARCH_DIRECTORY = 1 << 1, /* the loader asking whether the last try's directory exists */
	SEARCH_FOUND = 1 << 2,	   /* on the first try only, as is the next */
	SEARCH_CONTINUED = 1 << 3,
};

struct search_mark {
	uint16_t distance; /* in events, back to the first try */
	uint16_t flags;
};

struct searches {
	uint64_t first, end; /* the events that are marked */
	VECTOR(struct search_mark) marks;
	struct open_search {
		uint64_t key, first, first_path, last_ns;
	} open[OPEN_SEARCHES];
	uint64_t latest_try[OPEN_SEARCHES]; /* by thread: the event's number plus 1 */
};

struct search_place {
	uint64_t first; /* the number of the search's first try */
	bool is_member, is_try, is_found, has_several;
};

/* Marks up to @budget more events. */
void searches_update(struct searches *searches, const struct history *history, size_t budget);
/* For an event before searches->end. */
struct search_place searches_place(const struct searches *searches, uint64_t number);
/* The name of the file that a try looks for. */
const char *search_file_name(const struct event *try);
void searches_free(struct searches *searches);
