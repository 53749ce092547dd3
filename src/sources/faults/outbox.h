/*
 * An event holds finished text, but the names of variables and the machine code come late, from
 * the symbol worker. Faults wait here for them, in order. It needs the capture lock.
 */
#pragma once

#include "fault.h"

#define FAULT_SLOT_COUNT (FAULT_FIRST_REGISTER + REGISTERS_MAX)
#define MAX_NAMED_POINTERS 96
#define OUTBOX_BATCH 2048

/* What an event still lacks. Each location may be NULL. */
struct missing_names {
	const struct location *variable, *code;
	bool exit_status;
	bool only_if_crash;
	size_t pointer_count;
	struct frame pointers[MAX_NAMED_POINTERS];
};

struct draft {
	struct event head;
	struct value values[FAULT_SLOT_COUNT];
	size_t value_count;
	struct missing_names missing;
};

/* Zero it, and set the source. */
struct outbox {
	struct source *source;
	struct waiting_fault *first, *last;
	size_t count;
	struct buffer scratch;
};

void outbox_add(struct outbox *outbox, struct draft *draft);
/* Emits up to a batch of those that are ready, or have waited for @patience_ns. */
void outbox_release(struct outbox *outbox, uint64_t patience_ns);
void outbox_free(struct outbox *outbox);
