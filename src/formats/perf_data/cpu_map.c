/* perf writes a set of CPUs in whichever of its forms is the shortest. */
#include <ttop/kernel/machine.h>

#include "layout.h"

struct cpu_set {
	bool any, overflow;
	bool has[MAX_CPU_NUMBER + 1];
};

static void include(struct cpu_set *set, uint64_t cpu)
{
	if (cpu <= MAX_CPU_NUMBER)
		set->has[cpu] = true;
	else
		set->overflow = true;
}

static void take_list(struct extent *map, struct cpu_set *set)
{
	for (uint64_t left = extent_number(map, 2); left && !map->short_of; left--) {
		uint64_t cpu = extent_number(map, 2);

		if (cpu == UINT16_MAX)
			set->any = true;
		else
			include(set, cpu);
	}
}

static void take_mask(struct extent *map, struct cpu_set *set)
{
	uint64_t words = extent_number(map, 2), word_size = extent_number(map, 2);

	if (word_size == sizeof(uint64_t))
		extent_take(map, 4); /* padding */
	else if (word_size != sizeof(uint32_t))
		return;

	struct extent mask = extent_take(map, words * word_size);

	for (size_t bit = 0; bit < mask.left * 8; bit++)
		if (mask.at[bit / 8] >> bit % 8 & 1)
			include(set, bit);
}

static void take_range(struct extent *map, struct cpu_set *set)
{
	set->any = extent_number(map, 2) & UINT8_MAX;

	uint64_t first = extent_number(map, 2), last = extent_number(map, 2);

	for (uint64_t cpu = first; cpu <= last && cpu != UINT16_MAX; cpu++)
		include(set, cpu);
}

bool perf_data_parse_cpu_map(struct extent map, struct id_list *cpus)
{
	uint64_t kind = extent_number(&map, 2);
	struct cpu_set set = { 0 };

	if (kind == CPU_MAP_LIST)
		take_list(&map, &set);
	else if (kind == CPU_MAP_MASK)
		take_mask(&map, &set);
	else if (kind == CPU_MAP_RANGE)
		take_range(&map, &set);
	cpus->count = 0;
	if (set.any)
		vector_push(cpus, ANY_CPU);
	for (int cpu = 0; cpu <= MAX_CPU_NUMBER; cpu++)
		if (set.has[cpu])
			vector_push(cpus, cpu);
	return cpus->count && !set.overflow && !map.short_of;
}
