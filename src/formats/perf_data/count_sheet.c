#include <linux/perf_event.h>
#include <ttop/formats/count_sheet.h>

struct counter *sheet_add_counter(struct count_sheet *sheet, const struct counter *model)
{
	size_t cells = sheet_cell_count(sheet), count = sheet->counters.count + 1;
	struct counter counter = *model;

	if (!cells || count > SHEET_MAX_COUNTERS || cells > SHEET_MAX_READINGS / count)
		return NULL;
	counter.now = xcalloc(2 * cells, sizeof(*counter.now));
	counter.before = counter.now + cells;
	vector_push(&sheet->counters, counter);
	return &sheet->counters.items[count - 1];
}

void sheet_remove_counter(struct count_sheet *sheet, size_t index)
{
	free(sheet->counters.items[index].now);
	vector_remove(&sheet->counters, index, 1);
}

void sheet_advance(struct count_sheet *sheet)
{
	vector_for_each(counter, &sheet->counters)
		memcpy(counter->before, counter->now,
		       sheet_cell_count(sheet) * sizeof(*counter->now));
	sheet->elapsed_before_ns = sheet->elapsed_ns;
}

void sheet_free(struct count_sheet *sheet)
{
	vector_for_each(counter, &sheet->counters)
		free(counter->now);
	vector_free(&sheet->counters);
	vector_free(&sheet->cpus);
	vector_free(&sheet->threads);
	*sheet = (struct count_sheet){ 0 };
}

bool sheet_tells_apart(const struct count_sheet *sheet, enum breakdown breakdown)
{
	if (breakdown == BREAKDOWN_TOTAL)
		return true;
	if (!sheet_cell_count(sheet))
		return false;
	return breakdown == BREAKDOWN_CPU ? sheet->cpus.items[0] != ANY_CPU :
					    sheet->threads.items[0].tid != ANY_THREAD;
}

size_t sheet_part_count(const struct count_sheet *sheet)
{
	if (sheet->breakdown == BREAKDOWN_TOTAL)
		return 1;
	return sheet->breakdown == BREAKDOWN_CPU ? sheet->cpus.count : sheet->threads.count;
}

static uint64_t growth(uint64_t now, uint64_t before)
{
	return now > before ? now - before : 0;
}

struct reading sheet_sum(const struct count_sheet *sheet, const struct counter *counter,
			 size_t part)
{
	size_t cell = 0, step = 1, count = sheet_cell_count(sheet);
	struct reading sum = { 0 };

	if (sheet->breakdown == BREAKDOWN_CPU) {
		cell = sheet_cell(sheet, part, 0);
		count = sheet->threads.count;
	} else if (sheet->breakdown == BREAKDOWN_THREAD) {
		cell = part;
		step = sheet->threads.count;
		count = sheet->cpus.count;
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

	/* In doubles and cut off, which gives the same digits as perf. */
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
