/*
 * An event holds finished text, but the names in a program come late, from the namer. Hits that
 * point at a function or a variable wait here for them, and later hits wait behind those.
 */
#pragma once

#include "src/sources/probes/tracefs/layout.h"

#define LATE_NAMES_MAX 8

struct wanted_names {
	size_t count;
	struct {
		uint8_t slot;
		const struct location *location;
	} items[LATE_NAMES_MAX];
};

/* Zero it, and set the source. */
struct late_names {
	struct source *source;
	struct waiting_hit *first, *last;
	size_t count;
	bool is_prepared;
};

/* On the control thread, before the event is armed. */
int late_names_prepare(struct late_names *queue, const struct layout *layout, struct error *err);
/* On the control thread, after the last hit: emits all that wait. */
void late_names_finish(struct late_names *queue);

/* The rest runs in capture. */

/* Adds the pointers among the decoded @values that @layout wants names for. */
void late_names_want(struct late_names *queue, struct wanted_names *wanted,
		     const struct layout *layout, struct thread *thread,
		     const struct value *values);
/* As source_emit(), now or later. */
void late_names_emit(struct late_names *queue, const struct wanted_names *wanted,
		     const struct event *head, struct value *values, size_t count);
/* After each round. */
void late_names_release(struct late_names *queue);
