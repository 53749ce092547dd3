/* The parts of the table's last column that only batch output has. */
#pragma once

#include <ttop/sources/counters.h>

/* With a comma between each three digits. */
void format_grouped(struct buffer *out, uint64_t number);
/* "42.689 K/sec" of CPU time, if the grid counts that. */
bool counter_format_cpu_rate(struct buffer *out, const struct count_grid *grid,
			     const struct counter *counter, size_t part);
