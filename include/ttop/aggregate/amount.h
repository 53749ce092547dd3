/* What an event adds to a group or to a node of a tree. */
#pragma once

#include <ttop/aggregate/field.h>
#include <ttop/base/map.h>

struct amount {
	uint64_t count;
	uint64_t
		lost; /* the part of the count whose rows never came; they add nothing to the sum */
	__int128 sum; /* so that it cannot wrap */
};

static inline void amount_add(struct amount *amount, const struct amount *more)
{
	amount->count += more->count;
	amount->lost += more->lost;
	amount->sum += more->sum;
}

/* Hexadecimal values are addresses or flags, whose sum means nothing. */
static inline bool value_is_quantity(struct value value)
{
	return value.kind >= VALUE_SIGNED && value.kind <= VALUE_DURATION &&
	       value.kind != VALUE_HEX;
}

/* Weighs events by one field, or only counts them, and keeps the totals of a run. */
struct weight {
	struct field_reader field; /* its name is NULL if events are only counted */
	bool skips_negative;	   /* for shares, which cannot be negative */
	/*
	 * For durations: interim events count as they grow, and the event that ends them counts
	 * only the rest. A live view needs that to show a wait before it is over.
	 */
	bool counts_interim;
	struct map counted; /* by tid, how far a thread's time has been counted */
	struct amount total;
	uint64_t numbers;     /* the events that had a number in the field */
	uint64_t negative;    /* those of them that were skipped */
	uint64_t hexadecimal; /* the events that had an address or flags there */
	uint64_t in_gaps;     /* all lost events, of which total.lost are known by lost rows */
};

/* @field is borrowed, and may be NULL. */
struct weight weight_of(const char *field);
void weight_free(struct weight *weight);
/* @copy must be fresh from weight_of(), with the same field. */
void weight_copy(struct weight *copy, const struct weight *weight);

/* False for what is in no group: gaps and quiet events. */
bool weight_measure(struct weight *weight, const struct event *event, struct amount *amount);

/* The lost events of which nothing is known, or that a filter left out. */
static inline uint64_t weight_unplaced(const struct weight *weight)
{
	return weight->in_gaps - MIN(weight->in_gaps, weight->total.lost);
}

/* What rows are ranked and sized by. */
static inline long double weight_size(const struct weight *weight, const struct amount *amount)
{
	return weight->field.name ? (long double)amount->sum : (long double)amount->count;
}

/* For sorting: the heavier first, and then the more frequent. */
static inline int amount_compare(const struct weight *weight, const struct amount *a,
				 const struct amount *b)
{
	return weight->field.name && a->sum != b->sum ? COMPARE(b->sum, a->sum) :
							COMPARE(b->count, a->count);
}

/* A sum for people: "1.50 ms" for a time, else all its digits, or "12.3k" if @brief. */
void weight_format(struct buffer *out, const struct weight *weight, __int128 sum, bool brief);
