#include <errno.h>
#include <fcntl.h>
#include <ttop/base/hash.h>
#include <unistd.h>

#include "layout.h"

#define FEATURE_LIMIT 64

struct perf_data_writer {
	struct output *output;
	struct trace_info info;
	bool is_pipe;
	struct file_header header;
	uint64_t layout; /* a hash of the first round's counters and cells; 0 before it */
};

struct perf_data_writer *perf_data_writer_alloc(struct output *output,
						const struct trace_info *info)
{
	struct perf_data_writer *writer = xnew(struct perf_data_writer);

	writer->output = output;
	writer->info = *info;
	writer->is_pipe = output->fd == STDOUT_FILENO || lseek(output->fd, 0, SEEK_CUR) ||
			  fcntl(output->fd, F_GETFL) & O_APPEND;
	return writer;
}

void perf_data_writer_free(struct perf_data_writer *writer)
{
	free(writer);
}

/* Returns what end_record() needs. */
static size_t begin_record(struct buffer *out, enum record_type type)
{
	size_t start = out->length;

	buffer_add(out, &(struct perf_event_header){ .type = type },
		   sizeof(struct perf_event_header));
	return start;
}

static void end_record(struct buffer *out, size_t start)
{
	uint16_t size = (uint16_t)ROUND_UP(out->length - start, sizeof(uint64_t));

	buffer_add_repeat(out, '\0', start + size - out->length);
	memcpy(out->data + start + offsetof(struct perf_event_header, size), &size, sizeof(size));
}

static void add_update(struct buffer *out, enum update_kind kind, size_t index, const void *data,
		       size_t length)
{
	size_t start = begin_record(out, RECORD_EVENT_UPDATE);

	add_u64(out, kind);
	add_u64(out, counter_id(index));
	buffer_add(out, data, length);
	end_record(out, start);
}

static void add_updates(struct buffer *out, const struct count_grid *grid, bool with_names)
{
	vector_for_each(counter, &grid->counters) {
		size_t i = counter - grid->counters.items;

		if (with_names)
			add_update(out, UPDATE_NAME, i, counter->name, strlen(counter->name) + 1);
		if (*counter->unit)
			add_update(out, UPDATE_UNIT, i, counter->unit, strlen(counter->unit) + 1);
		if (counter->scale != 1)
			add_update(out, UPDATE_SCALE, i, &counter->scale, sizeof(counter->scale));
	}
}

static void add_maps(struct buffer *out, const struct count_grid *grid)
{
	size_t start = begin_record(out, RECORD_THREAD_MAP);

	add_u64(out, grid->threads.count);
	vector_for_each(thread, &grid->threads) {
		add_u64(out, (int64_t)thread->tid);
		buffer_add(out, thread->comm, sizeof(thread->comm));
	}
	end_record(out, start);

	start = begin_record(out, RECORD_CPU_MAP);
	add_u16(out, CPU_MAP_LIST);
	add_u16(out, (uint16_t)grid->cpus.count);
	vector_for_each(cpu, &grid->cpus)
		add_u16(out, (uint16_t)*cpu);
	end_record(out, start);
}

static void add_config(struct buffer *out, const struct count_grid *grid)
{
	static const enum aggregation aggregations[BREAKDOWN_COUNT] = {
		[BREAKDOWN_TOTAL] = AGGREGATE_ALL,
		[BREAKDOWN_CPU] = AGGREGATE_NOTHING,
		[BREAKDOWN_THREAD] = AGGREGATE_THREADS,
	};
	const uint64_t terms[][2] = {
		{ CONFIG_AGGREGATION, aggregations[grid->breakdown] },
		{ CONFIG_INTERVAL, grid->interval_ms },
		{ CONFIG_SCALE, true },
	};
	size_t start = begin_record(out, RECORD_STAT_CONFIG);

	add_u64(out, ARRAY_SIZE(terms));
	buffer_add(out, terms, sizeof(terms));
	end_record(out, start);
}

static void add_round(struct buffer *out, const struct count_grid *grid)
{
	size_t start;

	for (size_t i = 0; i < grid->counters.count; i++) {
		for (size_t cell = 0; cell < grid_cell_count(grid); cell++) {
			const struct reading *reading = &grid->counters.items[i].now[cell];

			if (!reading->supported)
				continue;
			start = begin_record(out, RECORD_STAT);
			add_u64(out, counter_id(i));
			add_u32(out, grid->cpus.items[cell / grid->threads.count]);
			add_u32(out, (uint32_t)(cell % grid->threads.count));
			add_u64(out, reading->value);
			add_u64(out, reading->enabled_ns);
			add_u64(out, reading->running_ns);
			end_record(out, start);
		}
	}
	start = begin_record(out, RECORD_STAT_ROUND);
	add_u64(out, grid->interval_ms ? ROUND_INTERVAL : ROUND_FINAL);
	add_u64(out, grid->elapsed_ns);
	end_record(out, start);
}

static void begin_pipe(struct buffer *out, const struct count_grid *grid)
{
	buffer_add_text(out, PERF_MAGIC);
	add_u64(out, PERF_PIPE_HEADER_SIZE);
	for (size_t i = 0; i < grid->counters.count; i++) {
		size_t start = begin_record(out, RECORD_ATTR);

		perf_data_add_attr(out, &grid->counters.items[i]);
		add_u64(out, counter_id(i));
		end_record(out, start);
	}
}

/* Reserves the header's bytes, then writes the ids and the attributes. */
static void begin_file(struct buffer *out, struct file_header *header,
		       const struct count_grid *grid)
{
	memcpy(header->magic, PERF_MAGIC, sizeof(header->magic));
	header->size = sizeof(*header);
	header->attr_entry_size = WRITTEN_ATTR_SIZE + sizeof(struct file_section);
	buffer_add(out, header, sizeof(*header));
	for (size_t i = 0; i < grid->counters.count; i++)
		add_u64(out, counter_id(i));
	header->attrs.offset = out->length;
	for (size_t i = 0; i < grid->counters.count; i++) {
		perf_data_add_attr(out, &grid->counters.items[i]);
		add_u64(out, sizeof(*header) + i * sizeof(uint64_t));
		add_u64(out, sizeof(uint64_t));
	}
	header->attrs.size = out->length - header->attrs.offset;
	header->data.offset = out->length;
}

static void add_features(struct perf_data_writer *writer, const struct count_grid *grid)
{
	struct file_header *header = &writer->header;
	struct file_section sections[FEATURE_LIMIT];
	struct buffer contents = { 0 };
	size_t count = 0;

	for (int feature = 0; feature < FEATURE_LIMIT; feature++) {
		size_t start = contents.length;

		if (!perf_data_add_feature(&contents, feature, grid, &writer->info))
			continue;
		header->features[0] |= UINT64_C(1) << feature;
		sections[count++] = (struct file_section){ start, contents.length - start };
	}
	for (size_t i = 0; i < count; i++)
		sections[i].offset +=
			header->data.offset + header->data.size + count * sizeof(*sections);
	buffer_add(&writer->output->pending, sections, count * sizeof(*sections));
	buffer_add(&writer->output->pending, contents.data, contents.length);
	buffer_free(&contents);
}

/* Leaves the file's position at the features, which the next round overwrites. */
static int complete_file(struct perf_data_writer *writer, const struct count_grid *grid,
			 struct error *err)
{
	const struct file_header *header = &writer->header;
	struct output *output = writer->output;

	add_features(writer, grid);
	if (output_flush(output, err))
		return -1;
	if (pwrite(output->fd, header, sizeof(*header), 0) != sizeof(*header) ||
	    lseek(output->fd, (off_t)(header->data.offset + header->data.size), SEEK_SET) < 0)
		return error_set(err, "cannot write %s: %s.", output->name, strerror(errno));
	return 0;
}

static uint64_t hash_layout(const struct count_grid *grid)
{
	uint64_t hash = hash_add(grid->start_ns, grid_cell_count(grid));

	vector_for_each(counter, &grid->counters)
		hash = hash_add(hash, hash_text(counter->name));
	return hash | 1;
}

int perf_data_write_round(struct perf_data_writer *writer, const struct count_grid *grid,
			  struct error *err)
{
	struct buffer *out = &writer->output->pending;
	bool is_first = !writer->layout;

	if (!is_first && writer->layout != hash_layout(grid))
		return error_set(err,
				 "%s ends early: the counters changed during the run, and "
				 "perf.data holds only one set.",
				 writer->output->name);
	writer->layout = hash_layout(grid);
	if (is_first && writer->is_pipe)
		begin_pipe(out, grid);
	else if (is_first)
		begin_file(out, &writer->header, grid);

	size_t data_start = out->length;

	if (is_first) {
		add_updates(out, grid, writer->is_pipe);
		add_maps(out, grid);
		add_config(out, grid);
	}
	add_round(out, grid);
	writer->header.data.size += out->length - data_start;
	return writer->is_pipe ? output_flush(writer->output, err) :
				 complete_file(writer, grid, err);
}
