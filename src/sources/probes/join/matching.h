/* Pairs the records of a join's two events, and makes its hits. */
#pragma once

#include <ttop/event/filter.h>

#include "resolve.h"
#include "src/sources/probes/run/probe.h"
#include "starts.h"

/* One of the two events. Each of its operands is read into a slot of its own. */
struct join_side {
	struct layout layout;
	VECTOR(enum operand_kind) slots;
	VECTOR(uint8_t) key_slots;
};

struct slot_reference {
	enum query_side side;
	uint8_t slot;
};

/* A field of the hits. */
struct join_output {
	struct slot_reference left, right, text; /* the text's slot is NO_SLOT if there is none */
	char sign;
	const struct field_layout *field;
	uint8_t text_slot;
};

struct matcher {
	struct probe *probe;
	struct join_side sides[QUERY_SIDES];
	VECTOR(struct join_output) outputs;
	struct filter *filter;

	/* In capture. */
	struct starts starts;
	pid_t before_exec; /* a command that has not been executed yet */
};

/*
 * On the control thread, before the probe's type is made: gives its layout a text for each field
 * that has one in its own event. NULL if the query needs what only the kernel can read.
 */
struct matcher *matcher_alloc(struct probe *probe);
/* Once the probe's fields have their slots. False if the kernel must apply its filter. */
bool matcher_prepare(struct matcher *matcher);
void matcher_free(struct matcher *matcher);

/* In capture. */
void matcher_take(struct matcher *matcher, enum query_side side, const struct perf_sample *sample);
/* Marks a gap for the starts that have been dropped since the last call. */
void matcher_report_dropped(struct matcher *matcher);
