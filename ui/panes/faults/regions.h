/* Where faults landed, by process and mapping. A zeroed one is empty. */
#pragma once

#include <ttop/base/map.h>
#include <ttop/base/vector.h>
#include <ttop/event/event.h>

#define REGION_BUCKETS 64

struct fault_counts {
	uint64_t minor, major, failed;
};

struct bucket {
	uint32_t count;
	uint32_t latest_ms; /* it wraps */
};

/* A mapping. Its range covers every size that it has had. */
struct region {
	uint64_t start, end; /* both 0 for faults outside any mapping */
	uint32_t protection;
	const struct string *name;
	struct fault_counts counts;
	/* Buckets are aligned powers of two, so that growing merges them exactly. */
	unsigned int shift;
	struct bucket buckets[REGION_BUCKETS];
};

struct process_regions {
	const struct task *task;
	struct fault_counts counts;
	uint64_t latest_ns;
	uint64_t resident, resident_baseline, resident_read_ns;
	VECTOR(struct region)
	regions; /* by address; the counts above include any that did not fit */
	size_t latest_region;
};

struct regions {
	struct map by_pid;
	VECTOR(struct process_regions *)
	processes; /* when full, the one whose last fault is oldest is dropped */
};

void regions_add(struct regions *regions, const struct event *event);
void regions_free(struct regions *regions);

uint64_t fault_counts_total(const struct fault_counts *counts);
/* Whether the event belongs to the region, given that it is of the region's process. */
bool region_holds(const struct region *region, const struct event *event);
/* The mean of the buckets in part @index of @parts equal parts of the region. */
struct bucket region_part(const struct region *region, size_t index, size_t parts);
