#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <ttop/base/map.h>
#include <unistd.h>

#include "layout.h"

/* ttop's first counter files have bit 25 in place of FEATURE_STAT. */
#define MARKS_OF_COUNTS (1u << FEATURE_STAT | 1u << 25)

#define MAX_IDS ((size_t)1 << 22)
#define READ_BYTES (64 * KIB)

struct data_reader {
	struct perf_data_visitor *visitor;
	struct count_grid grid; /* it gets its counters with the first count */
	struct counter_list models;
	struct map ids; /* to a place in @by_index */
	/* For each counter: whether its counts give a CPU's index, as before perf 5.17. */
	bool by_index[GRID_MAX_COUNTERS];
	uint64_t aggregation, rounds;
};

static int refuse_samples(struct error *err)
{
	return error_set(err, "is a perf.data file of samples, from perf record, and has no "
			      "counters. Open it with ttop -r.");
}

static int damaged(struct error *err, const char *what)
{
	return error_set(err, "is a damaged or cut perf.data file: %s.", what);
}

static int add_counter(struct data_reader *reader, struct extent bytes, struct extent ids,
		       struct error *err)
{
	struct counter counter = { .scale = 1 };
	struct perf_event_attr attr = { 0 };

	if (bytes.left < PERF_ATTR_SIZE_VER0 || ids.short_of || reader->grid.counters.count)
		return damaged(err, "an event's attributes are malformed");
	if (reader->models.count == GRID_MAX_COUNTERS ||
	    ids.left / sizeof(uint64_t) > MAX_IDS - reader->ids.count)
		return error_set(err, "passes the limit of %d counters with %zu descriptors.",
				 GRID_MAX_COUNTERS, MAX_IDS);
	memcpy(&attr, bytes.at, MIN(bytes.left, sizeof(attr)));
	if (attr.sample_period)
		return refuse_samples(err);
	while (ids.left >= sizeof(uint64_t))
		if (map_put(&reader->ids, extent_number(&ids, sizeof(uint64_t)),
			    &reader->by_index[reader->models.count]))
			return damaged(err, "two events have the same id");
	counter_from_attr(&counter, &attr);
	snprintf(counter.name, sizeof(counter.name), "type%u/config=%#" PRIx64 "/", counter.type,
		 counter.config[0]);
	if (reader->visitor->name_counter)
		reader->visitor->name_counter(&counter);
	vector_push(&reader->models, counter);
	return 0;
}

/* -1 if no counter has the id. */
static ssize_t take_counter_index(struct data_reader *reader, struct extent *body)
{
	const bool *place = map_get(&reader->ids, extent_number(body, sizeof(uint64_t)));

	return place ? place - reader->by_index : -1;
}

static int read_attr(struct data_reader *reader, struct extent body, struct error *err)
{
	struct extent fields = body;

	extent_take(&fields, offsetof(struct perf_event_attr, size));

	struct extent attr = extent_take(&body, extent_number(&fields, sizeof(uint32_t)));

	return add_counter(reader, attr, body, err);
}

static void read_update(struct data_reader *reader, struct extent body)
{
	uint64_t kind = extent_number(&body, sizeof(uint64_t));
	ssize_t index = take_counter_index(reader, &body);
	double scale;

	if ((size_t)index >= reader->models.count || !reader->models.items || !body.left)
		return;

	struct counter *counter = &reader->models.items[index];

	if (kind == UPDATE_UNIT) {
		extent_copy_text(body, counter->unit, sizeof(counter->unit));
	} else if (kind == UPDATE_NAME && *body.at) {
		extent_copy_text(body, counter->name, sizeof(counter->name));
	} else if (kind == UPDATE_SCALE && body.left >= sizeof(scale)) {
		memcpy(&scale, body.at, sizeof(scale));
		counter->scale = isfinite(scale) && scale > 0 ? scale : 1;
	}
}

static int read_thread_map(struct data_reader *reader, struct extent body, struct error *err)
{
	struct count_grid *grid = &reader->grid;
	uint64_t count = extent_number(&body, sizeof(uint64_t));

	if (grid->threads.count || !count || count > body.left / (sizeof(uint64_t) + COMM_SIZE))
		return damaged(err, "its thread map is malformed");
	while (count--) {
		struct counted_thread thread = { .tid = (pid_t)extent_number(&body, 8) };

		thread.pid = thread.tid;
		extent_copy_text(extent_take(&body, COMM_SIZE), thread.comm, COMM_SIZE);
		vector_push(&grid->threads, thread);
	}
	return 0;
}

static void read_config(struct data_reader *reader, struct extent body)
{
	for (uint64_t left = extent_number(&body, 8); left && body.left; left--) {
		uint64_t tag = extent_number(&body, 8), value = extent_number(&body, 8);

		if (tag == CONFIG_AGGREGATION)
			reader->aggregation = value;
		else if (tag == CONFIG_INTERVAL)
			reader->grid.interval_ms = value;
	}
}

/* Counts by socket, core and the like are shown by CPU. */
static enum breakdown choose_breakdown(const struct data_reader *reader)
{
	const struct count_grid *grid = &reader->grid;

	if (reader->aggregation >= AGGREGATE_THREADS && grid->threads.items[0].tid != ANY_THREAD)
		return BREAKDOWN_THREAD;
	if (reader->aggregation == AGGREGATE_ALL || grid->cpus.items[0] == ANY_CPU)
		return BREAKDOWN_TOTAL;
	return BREAKDOWN_CPU;
}

static int lay_out_grid(struct data_reader *reader, struct error *err)
{
	struct count_grid *grid = &reader->grid;

	if (grid->counters.count)
		return 0;
	if (!grid_cell_count(grid) || !reader->models.count)
		return damaged(err, "counts come before the events, thread map and CPU map");
	grid->breakdown = choose_breakdown(reader);
	vector_for_each(model, &reader->models)
		if (!grid_add_counter(grid, model))
			return error_set(err,
					 "passes the limit of %zu for counters times CPUs times "
					 "threads.",
					 GRID_MAX_READINGS);
	return 0;
}

/* The index in the CPU map, which may be out of range. */
static size_t find_cpu(const struct id_list *cpus, int cpu, bool *by_index)
{
	const int *found = bsearch(&cpu, cpus->items, cpus->count, sizeof(cpu), compare_ids);

	if (cpu == ANY_CPU)
		return 0;
	*by_index |= !found;
	return *by_index ? (size_t)cpu : (size_t)(found - cpus->items);
}

static int read_count(struct data_reader *reader, struct extent body, struct error *err)
{
	struct count_grid *grid = &reader->grid;
	ssize_t index = take_counter_index(reader, &body);
	int cpu_number = (int)extent_number(&body, sizeof(uint32_t));
	uint64_t thread = extent_number(&body, sizeof(uint32_t));
	struct reading reading = { .value = extent_number(&body, 8), .supported = true };

	reading.enabled_ns = extent_number(&body, 8);
	reading.running_ns = extent_number(&body, 8);
	if (lay_out_grid(reader, err))
		return -1;
	if (index < 0 || body.short_of)
		return damaged(err, "a count belongs to no event");

	size_t cpu = find_cpu(&grid->cpus, cpu_number, &reader->by_index[index]);

	if (cpu >= grid->cpus.count || thread >= grid->threads.count)
		return damaged(err, "a count is for a CPU or thread that is not in its maps");
	grid->counters.items[index].now[grid_cell(grid, cpu, thread)] = reading;
	return 0;
}

static int read_round(struct data_reader *reader, struct extent body, struct error *err)
{
	extent_take(&body, sizeof(uint64_t)); /* its kind follows from the interval */
	reader->grid.elapsed_ns = extent_number(&body, sizeof(uint64_t));
	if (body.short_of)
		return damaged(err, "a round is malformed");
	if (lay_out_grid(reader, err) ||
	    reader->visitor->on_round(reader->visitor, &reader->grid, err))
		return -1;
	grid_advance(&reader->grid);
	reader->rounds++;
	return 0;
}

static int read_record(struct data_reader *reader, struct extent *data, struct error *err)
{
	uint64_t type = extent_number(data, sizeof(uint32_t));
	uint64_t size = extent_number(data, sizeof(uint32_t)) >> 16;
	struct extent body = extent_take(data, size - sizeof(struct perf_event_header));

	if (body.short_of)
		return damaged(err, "a record runs past the end of the data");
	switch (type) {
	case PERF_RECORD_SAMPLE:
		return refuse_samples(err);
	case RECORD_ATTR:
		return read_attr(reader, body, err);
	case RECORD_TRACING_DATA:
		extent_take(data, ROUND_UP(extent_number(&body, sizeof(uint32_t)), 8));
		break;
	case RECORD_THREAD_MAP:
		return read_thread_map(reader, body, err);
	case RECORD_CPU_MAP:
		if (reader->grid.cpus.count || !perf_data_parse_cpu_map(body, &reader->grid.cpus))
			return damaged(err, "its CPU map is malformed, or has a CPU above 8191");
		break;
	case RECORD_STAT_CONFIG:
		read_config(reader, body);
		break;
	case RECORD_STAT:
		return read_count(reader, body, err);
	case RECORD_STAT_ROUND:
		return read_round(reader, body, err);
	case RECORD_EVENT_UPDATE:
		read_update(reader, body);
		break;
	case RECORD_FEATURE:
		type = extent_number(&body, sizeof(uint64_t));
		perf_data_parse_feature(type, body, &reader->models, &reader->visitor->info);
		break;
	default:
		break;
	}
	return 0;
}

static int read_records(struct data_reader *reader, struct extent data, struct error *err)
{
	while (data.left)
		if (read_record(reader, &data, err))
			return -1;
	return reader->rounds ? 0 : damaged(err, "it ends before the first round of counts");
}

static struct extent section_at(struct extent file, struct file_section section)
{
	extent_take(&file, section.offset);
	return extent_take(&file, section.size);
}

static struct extent take_section(struct extent file, struct extent *table)
{
	struct file_section section = { .offset = extent_number(table, sizeof(uint64_t)) };

	section.size = extent_number(table, sizeof(uint64_t));
	return table->short_of ? *table : section_at(file, section);
}

static int read_file(struct data_reader *reader, struct extent file,
		     const struct file_header *header, struct error *err)
{
	struct extent attrs = section_at(file, header->attrs), table = file;
	struct extent data = section_at(file, header->data);

	if (attrs.short_of || data.short_of ||
	    header->attr_entry_size <= sizeof(struct file_section))
		return damaged(err, "its header points past its end");
	if (!data.left)
		return damaged(err, "its writer did not finish it");
	while (attrs.left) {
		struct extent attr =
			extent_take(&attrs, header->attr_entry_size - sizeof(struct file_section));

		if (add_counter(reader, attr, take_section(file, &attrs), err))
			return -1;
	}
	extent_take(&table, header->data.offset + header->data.size);
	for (int feature = 0; feature <= FEATURE_EVENT_DESCRIPTIONS; feature++) {
		if (!(header->features[0] >> feature & 1))
			continue;

		struct extent contents = take_section(file, &table);

		if (contents.short_of)
			return damaged(err, "the names of its events are missing");
		perf_data_parse_feature(feature, contents, &reader->models, &reader->visitor->info);
	}
	return read_records(reader, data, err);
}

/* Reads until @bytes holds @wanted or the input ends. */
static int load(int fd, struct buffer *bytes, size_t wanted, struct error *err)
{
	while (bytes->length < wanted) {
		ssize_t got = read(fd, buffer_reserve(bytes, READ_BYTES), READ_BYTES);

		if (got < 0 && errno != EINTR)
			return error_set(err, "cannot be read: %s.", strerror(errno));
		if (!got)
			break;
		bytes->length += MAX(got, 0);
	}
	return 0;
}

static int check_header(const struct file_header *header, size_t length, struct error *err)
{
	if (!memcmp(header->magic, "\x89TTOP", 5))
		return error_set(err, "is a ttop recording. Open it with ttop -r.");
	if (!memcmp(header->magic, "2ELIFREP", 8) || !memcmp(header->magic, "PERFFILE", 8))
		return error_set(err, "is a perf.data file of a big-endian machine or of the first "
				      "format. Read it with perf.");
	if (memcmp(header->magic, PERF_MAGIC, 8))
		return error_set(err, "is not a perf.data file. Make one with ttop stat record.");
	if (header->size == PERF_PIPE_HEADER_SIZE)
		return 0;
	if (length < sizeof(*header) || header->size < sizeof(*header))
		return damaged(err, "its header is incomplete");
	if (header->data.size && !(header->features[0] & MARKS_OF_COUNTS))
		return refuse_samples(err);
	return 0;
}

static int read_input(struct data_reader *reader, int fd, struct buffer *bytes, struct error *err)
{
	struct file_header header = { 0 };

	if (load(fd, bytes, sizeof(header), err))
		return -1;
	memcpy(&header, bytes->data, MIN(bytes->length, sizeof(header)));
	if (check_header(&header, bytes->length, err))
		return -1;

	bool is_pipe = header.size == PERF_PIPE_HEADER_SIZE;
	bool too_large = !is_pipe && header.data.size > PERF_DATA_MAX_BYTES;

	if (!too_large && load(fd, bytes, PERF_DATA_MAX_BYTES + 1, err))
		return -1;
	if (too_large || bytes->length > PERF_DATA_MAX_BYTES)
		return error_set(err, "is larger than the limit of 1 GiB. Read it with perf.");

	struct extent file = { bytes->data, bytes->length };

	if (!is_pipe)
		return read_file(reader, file, &header, err);
	extent_take(&file, PERF_PIPE_HEADER_SIZE);
	return read_records(reader, file, err);
}

int perf_data_read(int fd, struct perf_data_visitor *visitor, struct error *err)
{
	struct data_reader reader = { .visitor = visitor, .aggregation = AGGREGATE_ALL };
	struct buffer bytes = { 0 };
	int result = read_input(&reader, fd, &bytes, err);

	buffer_free(&bytes);
	grid_free(&reader.grid);
	vector_free(&reader.models);
	map_free(&reader.ids, NULL);
	return result;
}
