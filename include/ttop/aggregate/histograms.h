/* A histogram of one field for each group of events. */
#pragma once

#include <ttop/aggregate/groups.h>
#include <ttop/aggregate/histogram.h>

/* Each takes 1 KiB, and half a KiB for each power of two that it has met. */
#define MAX_HISTOGRAMS 10000

struct histogram_group {
	struct group group; /* with an example */
	struct histogram histogram;
};

struct histograms {
	struct groups groups; /* only of events that have a number in the field */
	struct field_reader field;
	uint64_t without_number;
};

/* The names are borrowed. @sum may be NULL. */
void histograms_init(struct histograms *histograms, const char *field,
		     const char *const keys[MAX_GROUP_KEYS], const char *sum);
/* Leaves it zeroed, so that the names may go. A zeroed one may be freed too. */
void histograms_free(struct histograms *histograms);
void histograms_add(struct histograms *histograms, const struct event *event);

static inline const struct histogram *histogram_of(const struct group *group)
{
	return &((const struct histogram_group *)(const void *)group)->histogram;
}
