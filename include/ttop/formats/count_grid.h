/* The reading of each counter on each CPU and thread at one moment. perf.data holds a series. */
#pragma once

#include <ttop/base/vector.h>
#include <ttop/process/task.h>

#define GRID_MAX_COUNTERS 1024
/* As many as one of perf's thread maps holds. */
#define GRID_MAX_THREADS 2729
#define GRID_MAX_READINGS ((size_t)1 << 20)
#define COUNTER_NAME_SIZE 256
#define COUNTER_UNIT_SIZE 32
#define ANY_CPU (-1)
#define ANY_THREAD (-1)

/* Recordings store the numbers of these two. */
enum breakdown {
	BREAKDOWN_TOTAL,
	BREAKDOWN_CPU,
	BREAKDOWN_THREAD,
	BREAKDOWN_COUNT,
};

enum exclusion {
	EXCLUDE_USER = 1 << 0,
	EXCLUDE_KERNEL = 1 << 1,
	EXCLUDE_HYPERVISOR = 1 << 2,
	EXCLUDE_HOST = 1 << 3,
	EXCLUDE_GUEST = 1 << 4,
};

/* Unscaled, and since the counter began. */
struct reading {
	uint64_t value, enabled_ns, running_ns;
	bool supported;
};

struct counter {
	char name[COUNTER_NAME_SIZE]; /* outside text, as the unit is */
	char unit[COUNTER_UNIT_SIZE];
	double scale; /* from the kernel's unit to @unit */
	uint32_t type, excluded;
	uint64_t config[3];
	uint64_t since_ns; /* the grid's elapsed time when it was added */
	/* For each cell: now, and when the grid last advanced. */
	struct reading *now, *before;
};

struct counter_list {
	VECTOR_FIELDS(struct counter);
};

struct counted_thread {
	pid_t pid, tid;
	char comm[COMM_SIZE];
};

/* A cell is one thread on one CPU. A zeroed grid is empty. */
struct count_grid {
	struct counter_list counters;
	struct id_list cpus;		       /* ascending, or just ANY_CPU */
	VECTOR(struct counted_thread) threads; /* or just ANY_THREAD */
	enum breakdown breakdown;
	uint64_t interval_ms; /* 0 if there is only a final round */
	uint64_t start_ns, elapsed_ns, elapsed_before_ns;
};

static inline size_t grid_cell_count(const struct count_grid *grid)
{
	return grid->cpus.count * grid->threads.count;
}

static inline size_t grid_cell(const struct count_grid *grid, size_t cpu, size_t thread)
{
	return cpu * grid->threads.count + thread;
}

/* Once CPUs and threads are set: adds a copy of @model without readings. NULL past the limits. */
struct counter *grid_add_counter(struct count_grid *grid, const struct counter *model);
void grid_remove_counter(struct count_grid *grid, size_t index);
/* Begins the next interval. */
void grid_advance(struct count_grid *grid);
void grid_free(struct count_grid *grid);

/* Whether the grid has cells for each CPU, or each thread. */
bool grid_tells_apart(const struct count_grid *grid, enum breakdown breakdown);
/* A part is the whole, a CPU or a thread, as the grid's breakdown says. */
size_t grid_part_count(const struct count_grid *grid);
/* The sum of a part's cells since the grid last advanced. */
struct reading grid_sum(const struct count_grid *grid, const struct counter *counter, size_t part);

/* Whether the counter ever ran. If not, its value is meaningless. */
static inline bool reading_is_counted(struct reading reading)
{
	return reading.enabled_ns && reading.running_ns;
}

/* The value, scaled up for the time that multiplexing kept the counter off the PMU. */
uint64_t reading_scaled(struct reading reading);

struct perf_event_attr;

/* Sets what selects the event, in an otherwise zeroed @attr; and the reverse. */
void counter_to_attr(const struct counter *counter, struct perf_event_attr *attr);
void counter_from_attr(struct counter *counter, const struct perf_event_attr *attr);
