/* The values of a wait event that say what it waits on, and on whom. In capture. */
#pragma once

#include <ttop/explain/waits.h>

#include "state.h"

/* Without a value if @text is empty. */
struct value time_outside_value(struct time_source *time, enum value_kind kind,
				const struct buffer *text);
void time_set_object(struct time_source *time, struct value *values, const struct wait *wait);
void time_set_holder(struct time_source *time, struct value *values, pid_t pid, pid_t tid,
		     const char *comm);
