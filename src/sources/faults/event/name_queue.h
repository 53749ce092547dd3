/*
 * An event holds finished text, but the names of variables and the machine code come late, from
 * the namer. Faults wait here for them, in order. It runs in capture.
 */
#pragma once

#include <ttop/callchain/variables.h>

#include "src/sources/faults/fault.h"

#define MAX_NAMED_POINTERS 96
#define NAME_QUEUE_BATCH 2048

/* What an event still lacks. Each location may be NULL. */
struct missing_names {
	const struct location *variable, *code;
	struct variable_request *frame_variables;
	bool exit_status;
	bool only_if_crash;
	size_t pointer_count;
	struct frame pointers[MAX_NAMED_POINTERS];
};

struct partial_event {
	struct event head;
	struct value values[FAULT_SLOT_COUNT];
	size_t value_count;
	struct missing_names missing;
};

/* Its values, with the slots after the registers too. Only a crash needs those. */
struct value *partial_event_extend(struct partial_event *partial);

/* Zero it, and set the source. */
struct name_queue {
	struct source *source;
	struct waiting_fault *first, *last;
	size_t count;
	struct buffer scratch;
};

/* It takes over the request for variables. */
void name_queue_add(struct name_queue *queue, struct partial_event *partial);
/* Emits up to a batch of those that are ready, or have waited for @timeout_ns. */
void name_queue_release(struct name_queue *queue, uint64_t timeout_ns);
void name_queue_free(struct name_queue *queue);
