#include "regions.h"

#include <ttop/base/units.h>
#include <ttop/sources/faults.h>

#define MAX_PROCESSES 256
#define MAX_REGIONS 512
#define SMALLEST_SHIFT 12

uint64_t fault_counts_total(const struct fault_counts *counts)
{
	return counts->minor + counts->major + counts->failed;
}

static void count_fault(struct fault_counts *counts, const struct event *event)
{
	if (event->flags & EVENT_FAILED)
		counts->failed++;
	else if (fault_number(event, FAULT_MAJOR))
		counts->major++;
	else
		counts->minor++;
}

static void free_process(struct process_regions *process)
{
	vector_for_each(region, &process->regions)
		shared_put(region->name);
	vector_free(&process->regions);
	shared_put(process->task);
	free(process);
}

static void drop_least_recent(struct regions *regions)
{
	struct process_regions **all = regions->processes.items;
	size_t quietest = 0;

	for (size_t i = 1; i < regions->processes.count; i++)
		if (all[i]->latest_ns < all[quietest]->latest_ns)
			quietest = i;
	map_remove(&regions->by_pid, (uint64_t)all[quietest]->task->pid);
	free_process(all[quietest]);
	vector_remove(&regions->processes, quietest, 1);
}

static struct process_regions *find_process(struct regions *regions, const struct task *task)
{
	struct process_regions *process = map_get(&regions->by_pid, (uint64_t)task->pid);

	if (!process) {
		if (regions->processes.count == MAX_PROCESSES)
			drop_least_recent(regions);
		process = xnew(struct process_regions);
		map_put(&regions->by_pid, (uint64_t)task->pid, process);
		vector_push(&regions->processes, process);
	}
	if (!process->task || (task != process->task && task->tid == task->pid)) {
		shared_put(process->task);
		process->task = shared_get(task);
	}
	return process;
}

/* Checks the extent, since a damaged recording can hold any numbers. */
static void read_extent(const struct event *event, uint64_t *start, uint64_t *end)
{
	uint64_t address = fault_number(event, FAULT_ADDRESS);

	*start = fault_number(event, FAULT_MAPPING_START);
	*end = fault_number(event, FAULT_MAPPING_END);
	if (address < *start || address >= *end)
		*start = *end = 0;
}

static const struct string *name_of(const struct event *event)
{
	struct value name = event_value(event, FAULT_MAPPING);

	return value_is_string(name) ? name.as.string : NULL;
}

bool region_holds(const struct region *region, const struct event *event)
{
	uint64_t start, end;

	read_extent(event, &start, &end);
	if (end ? start >= region->end || end <= region->start : region->end)
		return false;
	return name_of(event) && name_of(event)->shared.hash == region->name->shared.hash &&
	       fault_number(event, FAULT_PROTECTION) == region->protection;
}

static struct region *find_region(struct process_regions *process, const struct event *event)
{
	struct region fresh = { .protection = (uint32_t)fault_number(event, FAULT_PROTECTION),
				.shift = SMALLEST_SHIFT };
	size_t count = process->regions.count, at = 0;

	for (size_t i = 0; i < count; i++) {
		size_t index = (process->latest_region + i) % count;

		if (region_holds(&process->regions.items[index], event)) {
			process->latest_region = index;
			return &process->regions.items[index];
		}
	}
	if (count == MAX_REGIONS || !name_of(event))
		return NULL;
	read_extent(event, &fresh.start, &fresh.end);
	fresh.name = shared_get(name_of(event));
	while (at < count && process->regions.items[at].start <= fresh.start)
		at++;
	vector_push(&process->regions, fresh);
	memmove(&process->regions.items[at + 1], &process->regions.items[at],
		(count - at) * sizeof(fresh));
	process->regions.items[at] = fresh;
	process->latest_region = at;
	return &process->regions.items[at];
}

static size_t bucket_of(const struct region *region, uint64_t address)
{
	return (address >> region->shift) - (region->start >> region->shift);
}

static void merge_bucket(struct bucket *into, const struct bucket *bucket)
{
	if (bucket->count && (!into->count || (int32_t)(bucket->latest_ms - into->latest_ms) > 0))
		into->latest_ms = bucket->latest_ms;
	into->count += bucket->count;
}

static void extend(struct region *region, uint64_t start, uint64_t end)
{
	struct region old = *region;

	region->start = MIN(region->start, start);
	region->end = MAX(region->end, end);
	while (bucket_of(region, region->end - 1) >= REGION_BUCKETS)
		region->shift++;
	memset(region->buckets, 0, sizeof(region->buckets));
	for (size_t i = 0; i < REGION_BUCKETS; i++) {
		uint64_t address = ((old.start >> old.shift) + i) << old.shift;

		if (old.buckets[i].count)
			merge_bucket(&region->buckets[bucket_of(region, address)], &old.buckets[i]);
	}
}

void regions_add(struct regions *regions, const struct event *event)
{
	struct process_regions *process;
	struct region *region;
	uint64_t start, end;

	if (!event->task || event->flags & EVENT_GAP)
		return;
	process = find_process(regions, event->task);
	process->latest_ns = event->time_ns;
	count_fault(&process->counts, event);
	process->resident = fault_number(event, FAULT_RESIDENT);
	process->resident_baseline = process->resident - fault_number(event, FAULT_RESIDENT_CHANGE);
	region = find_region(process, event);
	if (!region)
		return;
	count_fault(&region->counts, event);
	read_extent(event, &start, &end);
	if (!end)
		return;
	if (start < region->start || end > region->end || fault_counts_total(&region->counts) == 1)
		extend(region, start, end);
	merge_bucket(&region->buckets[bucket_of(region, fault_number(event, FAULT_ADDRESS))],
		     &(struct bucket){ 1, (uint32_t)(event->time_ns / NS_PER_MS) });
}

struct bucket region_part(const struct region *region, size_t index, size_t parts)
{
	size_t used = region->end ? bucket_of(region, region->end - 1) + 1 : 0;
	size_t first = index * used / parts, end = MAX((index + 1) * used / parts, first + 1);
	struct bucket part = { 0 };

	for (size_t i = first; i < MIN(end, used); i++)
		merge_bucket(&part, &region->buckets[i]);
	/* Some parts have one bucket more than others, which must not look like more faults. */
	part.count = (uint32_t)((part.count + end - first - 1) / (end - first));
	return part;
}

void regions_free(struct regions *regions)
{
	vector_for_each(process, &regions->processes)
		free_process(*process);
	vector_free(&regions->processes);
	map_free(&regions->by_pid, NULL);
}
