/* Callchains by the names that two builds of a program share. */
#pragma once

#include "run.h"

/* Equal for events that the same function of the program caused; 0 without a callchain. */
uint64_t call_site_key(const struct event *event);
/* Whether the fact's durations count as time: the time source's do, if both runs have it. */
bool fact_tells_time(const struct run runs[SIDE_COUNT], const struct fact *fact);
