/* Judges a failed exit by the process alone: one of its failures is to blame, or its death. */
#pragma once

#include <ttop/base/units.h>

#include "incident.h"

/* A failure that weighs less is not brought up as the reason. */
#define LEAST_BLAME 20
#define SOON_NS (2 * NS_PER_S)

/* What the process wrote just before its end, in any file. */
struct name_list blame_list_last_lines(const struct watched_process *process,
				       const struct event *exit);
struct incident blame_alone(struct watched_process *process, const struct event *exit,
			    const struct name_list *lines, bool has_loud_child);
