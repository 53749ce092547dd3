/*
 * An event holds finished text, but the names of variables and the machine code come late, from
 * the namer. Faults wait here for them, in order. It runs in capture.
 */
#pragma once

#include <ttop/callchain/variables.h>

#include "pointed_names.h"
#include "src/sources/faults/fault.h"

#define NAME_QUEUE_BATCH 2048

/* What an event still lacks. Each pointer may be NULL. */
struct missing_names {
	const struct location *variable;
	struct pointed_names *pointed;
	struct variable_request *frame_variables;
	bool exit_status;
	bool only_if_crash;
};

struct partial_event {
	struct event head;
	struct value values[FAULT_SLOT_COUNT];
	size_t value_count;
	struct missing_names missing;
};

/* Its values, with the slots after the registers too. Only a crash needs those. */
struct value *partial_event_extend(struct partial_event *partial);

/*
 * Zero it, and set the source. A whole burst may wait for one large debug file, and fresh memory is
 * the most of what that costs. So a fault keeps only the values that differ from the one before.
 */
struct name_queue {
	struct source *source;
	size_t count;
	VECTOR(struct waiting_fault) faults; /* the last @count of them wait */
	VECTOR(struct changed_value) changes;
	size_t changes_done;
	struct value added[FAULT_SLOT_COUNT], released[FAULT_SLOT_COUNT]; /* the latest */
};

/* It takes over the request for variables. */
void name_queue_add(struct name_queue *queue, struct partial_event *partial);
/* Emits up to a batch of those that are ready, or have waited for @timeout_ns. */
void name_queue_release(struct name_queue *queue, uint64_t timeout_ns);
