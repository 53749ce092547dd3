/* Turns a fault into the values of an event. It runs in capture. */
#pragma once

#include "memory.h"
#include "name_queue.h"
#include "places.h"
#include "stack_log.h"

struct describer {
	struct source *source;
	bool for_inspector;
	const struct event_type *types[ABI_ARM32 + 1];
	struct memory_cache memory;
	struct places places;
	const struct string *outcomes[OUTCOME_CRASH + 1], *modes[2], *accesses[ACCESS_EXECUTE + 1];
	const struct string *last_pointed; /* the mappings that the last fault pointed into */
	struct pointed_names *last_names;
	struct stack_log stacks;
	struct variable_reader *variables; /* NULL if they are not wanted */
	struct buffer scratch;
	struct frame frames[STACK_MAX_FRAMES];
	uint64_t frame_starts[STACK_MAX_FRAMES];
};

/* These two need no lock. */
void describer_init(struct describer *describer, struct source *source,
		    const struct faults_config *config);
void describer_free(struct describer *describer);

void describe_fault(struct describer *describer, struct thread *thread, const struct fault *fault,
		    struct partial_event *out);
