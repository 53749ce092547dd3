/* Events counted and weighed by a key of any fields, in bounded memory. */
#pragma once

#include <ttop/aggregate/amount.h>
#include <ttop/base/map.h>

#define MAX_GROUP_KEYS 8

struct group {
	uint64_t key;
	uint64_t order; /* in which the groups began */
	struct amount amount;
	uint64_t first_ns, last_ns;
	struct event *example;	    /* a copy */
	const struct event *newest; /* borrowed until groups_settle() */
};

struct groups_options {
	const char *keys[MAX_GROUP_KEYS];    /* up to the first NULL; borrowed */
	const char *sum;		     /* may be NULL; borrowed */
	bool skips_negative, counts_interim; /* see struct weight */
	/* Reaching it drops half of the groups, but never the heaviest. 0 for no limit. */
	size_t limit;
	enum {
		EXAMPLE_NONE,
		EXAMPLE_FIRST,
		EXAMPLE_LATEST, /* as of groups_settle() */
	} example;
	/* For a client's own struct that begins with a struct group. It starts zeroed. */
	size_t group_size;
	void (*release)(struct group *group);
};

struct groups {
	struct groups_options options;
	struct field_reader keys[MAX_GROUP_KEYS];
	size_t key_count;
	struct weight weight;
	VECTOR(struct group *) all; /* the client may reorder them */
	uint64_t dropped;	    /* groups */
	struct amount of_dropped;

	struct map by_key;
	VECTOR(struct group *) touched;
};

void groups_init(struct groups *groups, const struct groups_options *options);
/* Forgets all events, and frees all memory. It can be used again. */
void groups_clear(struct groups *groups);
/* The client's part of each group is copied byte for byte. */
void groups_copy(struct groups *copy, struct groups *groups);

uint64_t groups_key(struct groups *groups, const struct event *event);
/* Returns the event's group, or NULL for one that is in none. */
struct group *groups_add(struct groups *groups, const struct event *event);
/* For what was counted elsewhere, such as in the kernel. */
struct group *groups_add_amount(struct groups *groups, uint64_t key, const struct amount *amount);
/* With EXAMPLE_LATEST, the events that were added must live until this is called. */
void groups_settle(struct groups *groups);

/* The heaviest first, and equal ones in the order in which they began. */
void groups_sort(struct groups *groups);
bool groups_need_names(const struct groups *groups);
