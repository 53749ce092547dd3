/* Makes each sample an event of the source that it resembles, so that all views take it. */
#pragma once

#include <ttop/event/source_class.h>

#include "machine/machine.h"

struct sample_converter;

/* SOURCE_COUNT for an event that is there only to carry the records of tasks. */
enum source_id recorded_attr_source(const struct recorded_attr *event);
/* Whether its samples stand for CPU time. */
bool recorded_attr_has_durations(const struct recorded_attr *event);
/* Sets the name if the file has none. */
void recorded_attr_complete(struct recorded_attr *event);

/* In capture. */
struct sample_converter *sample_converter_alloc(struct recorded_machine *machine,
						const struct recorded_attr *event);
void sample_converter_free(struct sample_converter *converter);
/* Stores an event. */
void sample_convert(struct sample_converter *converter, const struct recorded_sample *sample,
		    const struct task *task, const struct stack *stack);
