#include "minute.h"

#include <ttop/base/units.h>

#define RATE_SECONDS 5

void minute_add(struct minute *minute, uint64_t time_ns, uint64_t count)
{
	uint64_t second = time_ns / NS_PER_S, latest = minute->last_second;

	for (uint64_t passed = 1; latest + passed <= second && passed <= MINUTE_SECONDS; passed++)
		minute->per_second[(latest + passed) % MINUTE_SECONDS] = 0;
	if (second + MINUTE_SECONDS > latest)
		minute->per_second[second % MINUTE_SECONDS] += (uint32_t)count;
	minute->last_second = MAX(latest, second);
}

void minute_add_time(struct minute *minute, uint64_t end_ns, uint64_t ns)
{
	uint64_t at_ns = end_ns - MIN(MIN(ns, end_ns), MINUTE_SECONDS * NS_PER_S);

	for (uint64_t part_ns; at_ns < end_ns; at_ns += part_ns) {
		part_ns = MIN(end_ns - at_ns, NS_PER_S - at_ns % NS_PER_S);
		minute_add(minute, at_ns, (part_ns + NS_PER_MS / 2) / NS_PER_MS);
	}
}

/* The sum of the @seconds up to the second numbered @last. */
static uint64_t sum_of(const struct minute *minute, uint64_t last, unsigned int seconds)
{
	uint64_t latest = minute->last_second, sum = 0;

	for (uint64_t back = 0; back < seconds && back <= last; back++)
		if (last - back <= latest && latest - (last - back) < MINUTE_SECONDS)
			sum += minute->per_second[(last - back) % MINUTE_SECONDS];
	return sum;
}

uint64_t minute_total(const struct minute *minute, uint64_t now_ns)
{
	return sum_of(minute, now_ns / NS_PER_S, MINUTE_SECONDS);
}

double minute_rate(const struct minute *minute, uint64_t start_ns, uint64_t now_ns)
{
	uint64_t window_ns = (RATE_SECONDS - 1) * NS_PER_S + now_ns % NS_PER_S;

	window_ns = CLAMP(now_ns - start_ns, NS_PER_S, window_ns);
	return (double)sum_of(minute, now_ns / NS_PER_S, RATE_SECONDS) * 1e9 / (double)window_ns;
}

/* Each cell covers fixed seconds, so that the sparkline scrolls without changing shape. */
void minute_format(const struct minute *minute, uint64_t now_ns, int screen_width, struct text *out)
{
	unsigned int step = screen_width >= 180 ? 2 :
			    screen_width >= 130 ? 3 :
			    screen_width >= 100 ? 5 :
						  10;
	uint64_t last = now_ns / NS_PER_S / step * step + step - 1;
	size_t count = MINUTE_SECONDS / step;
	double values[MINUTE_SECONDS];

	for (size_t i = 0; i < count; i++)
		values[count - 1 - i] = (double)sum_of(minute, last - i * step, step);
	text_add_sparkline(out, STYLE_NAME, values, count);
}
