/* How much happened in each of the last sixty seconds. A zeroed one is empty. */
#pragma once

#include "ui/terminal/text.h"

#define MINUTE_SECONDS 60

struct minute {
	uint64_t last_second;
	uint32_t per_second[MINUTE_SECONDS];
};

void minute_add(struct minute *minute, uint64_t time_ns, uint64_t count);
/* Spreads @ns, as milliseconds, over the seconds that lead up to @end_ns. */
void minute_add_time(struct minute *minute, uint64_t end_ns, uint64_t ns);
uint64_t minute_total(const struct minute *minute, uint64_t now_ns);
/* For each second, over the last five or since @start_ns. */
double minute_rate(const struct minute *minute, uint64_t start_ns, uint64_t now_ns);
void minute_format(const struct minute *minute, uint64_t now_ns, int screen_width,
		   struct text *out);
