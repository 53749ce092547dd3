/* Events counted by a grouping, with each group's last minute. Zero it, then choose a grouping. */
#pragma once

#include <ttop/base/map.h>

#include "ui/fields.h"

#define GROUP_SECONDS 60

struct group {
	uint64_t key, count, tallies[MAX_TALLIES];
	uint64_t first_ns, last_ns;
	struct event *latest;	    /* a copy, as of the last groups_settle() */
	const struct event *newest; /* borrowed until then */
	uint32_t per_second[GROUP_SECONDS];
	/* For whoever sorts. */
	double sort_number;
	char *sort_text;
};

struct groups {
	const struct grouping *grouping;
	const struct tally *tallies;
	struct field_hasher hashers[MAX_GROUP_KEYS];
	size_t key_count;
	struct map by_key;
	VECTOR(struct group *) all, touched;
	uint64_t lost_rows; /* counted, although they never came */
	uint64_t forgotten; /* groups dropped to keep their number bounded */
};

/* Forgets all groups. */
void groups_choose(struct groups *groups, const struct grouping *grouping,
		   const struct tally *tallies);

uint64_t groups_key(struct groups *groups, const struct event *event);
void groups_add(struct groups *groups, const struct event *event);
void groups_settle(struct groups *groups);

/* Events in the @seconds up to the second numbered @last. */
uint64_t group_count_in(const struct group *group, uint64_t last, unsigned int seconds);
