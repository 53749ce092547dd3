#include <linux/perf_event.h>
#include <ttop/formats/count_grid.h>

struct counter *grid_add_counter(struct count_grid *grid, const struct counter *model)
{
	size_t cells = grid_cell_count(grid), count = grid->counters.count + 1;
	struct counter counter = *model;

	if (!cells || count > GRID_MAX_COUNTERS || cells > GRID_MAX_READINGS / count)
		return NULL;
	counter.now = xcalloc(2 * cells, sizeof(*counter.now));
	counter.before = counter.now + cells;
	vector_push(&grid->counters, counter);
	return &grid->counters.items[count - 1];
}

void grid_remove_counter(struct count_grid *grid, size_t index)
{
	free(grid->counters.items[index].now);
	vector_remove(&grid->counters, index, 1);
}

void grid_advance(struct count_grid *grid)
{
	vector_for_each(counter, &grid->counters)
		memcpy(counter->before, counter->now,
		       grid_cell_count(grid) * sizeof(*counter->now));
	grid->elapsed_before_ns = grid->elapsed_ns;
}

void grid_free(struct count_grid *grid)
{
	vector_for_each(counter, &grid->counters)
		free(counter->now);
	vector_free(&grid->counters);
	vector_free(&grid->cpus);
	vector_free(&grid->threads);
	*grid = (struct count_grid){ 0 };
}

bool grid_tells_apart(const struct count_grid *grid, enum breakdown breakdown)
{
	if (breakdown == BREAKDOWN_TOTAL)
		return true;
	if (!grid_cell_count(grid))
		return false;
	return breakdown == BREAKDOWN_CPU ? grid->cpus.items[0] != ANY_CPU :
					    grid->threads.items[0].tid != ANY_THREAD;
}

size_t grid_part_count(const struct count_grid *grid)
{
	if (grid->breakdown == BREAKDOWN_TOTAL)
		return 1;
	return grid->breakdown == BREAKDOWN_CPU ? grid->cpus.count : grid->threads.count;
}

static uint64_t growth(uint64_t now, uint64_t before)
{
	return now > before ? now - before : 0;
}

struct reading grid_sum(const struct count_grid *grid, const struct counter *counter, size_t part)
{
	size_t cell = 0, step = 1, count = grid_cell_count(grid);
	struct reading sum = { 0 };

	if (grid->breakdown == BREAKDOWN_CPU) {
		cell = grid_cell(grid, part, 0);
		count = grid->threads.count;
	} else if (grid->breakdown == BREAKDOWN_THREAD) {
		cell = part;
		step = grid->threads.count;
		count = grid->cpus.count;
	}
	for (; count--; cell += step) {
		const struct reading *now = &counter->now[cell], *before = &counter->before[cell];

		sum.value += growth(now->value, before->value);
		sum.enabled_ns += growth(now->enabled_ns, before->enabled_ns);
		sum.running_ns += growth(now->running_ns, before->running_ns);
		sum.supported |= now->supported;
	}
	return sum;
}

uint64_t reading_scaled(struct reading reading)
{
	if (!reading_is_counted(reading))
		return 0;
	if (reading.running_ns >= reading.enabled_ns)
		return reading.value;

	/* Computed in doubles and truncated, to give the same digits as perf. */
	double scaled =
		(double)reading.value * (double)reading.enabled_ns / (double)reading.running_ns;

	return scaled < 0x1p64 ? (uint64_t)scaled : UINT64_MAX;
}

void counter_to_attr(const struct counter *counter, struct perf_event_attr *attr)
{
	*attr = (struct perf_event_attr){
		.type = counter->type,
		.config = counter->config[0],
		.config1 = counter->config[1],
		.config2 = counter->config[2],
		.read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING,
		.exclude_user = !!(counter->excluded & EXCLUDE_USER),
		.exclude_kernel = !!(counter->excluded & EXCLUDE_KERNEL),
		.exclude_hv = !!(counter->excluded & EXCLUDE_HYPERVISOR),
		.exclude_host = !!(counter->excluded & EXCLUDE_HOST),
		.exclude_guest = !!(counter->excluded & EXCLUDE_GUEST),
	};
}

void counter_from_attr(struct counter *counter, const struct perf_event_attr *attr)
{
	counter->type = attr->type;
	counter->config[0] = attr->config;
	counter->config[1] = attr->config1;
	counter->config[2] = attr->config2;
	counter->excluded = (attr->exclude_user ? EXCLUDE_USER : 0) |
			    (attr->exclude_kernel ? EXCLUDE_KERNEL : 0) |
			    (attr->exclude_hv ? EXCLUDE_HYPERVISOR : 0) |
			    (attr->exclude_host ? EXCLUDE_HOST : 0) |
			    (attr->exclude_guest ? EXCLUDE_GUEST : 0);
}
