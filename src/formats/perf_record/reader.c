/*
 * perf writes one CPU's ring after the other, and marks the end of each round over all of them. No
 * later record is older than the latest of the round before the last.
 */
#include "reader.h"

#include <errno.h>
#include <sys/stat.h>
#include <ttop/base/errnos.h>
#include <unistd.h>

/* Beyond this, the older half is let go without waiting for the end of a round. */
#define MAX_HELD_BYTES (256 * MIB)
#define MAX_TRACING_DATA (256 * MIB)

static size_t held_size(const struct held_record *held)
{
	return sizeof(*held) + held->record.body.left;
}

static int compare_records(const void *left, const void *right)
{
	const struct held_record *a = left, *b = right;

	return COMPARE(a->time_ns, b->time_ns) ?: COMPARE(a->order, b->order);
}

static void release_until(struct perf_reader *reader, uint64_t time_ns)
{
	vector_sort(&reader->held, compare_records);
	reader->ready =
		partition_point(i, 0, reader->held.count, reader->held.items[i].time_ns <= time_ns);
}

static bool is_followed(uint32_t type)
{
	switch (type) {
	case PERF_RECORD_SAMPLE:
	case PERF_RECORD_MMAP:
	case PERF_RECORD_MMAP2:
	case PERF_RECORD_COMM:
	case PERF_RECORD_FORK:
	case PERF_RECORD_LOST:
	case PERF_RECORD_LOST_SAMPLES:
	case PERF_RECORD_KSYMBOL:
	case PERF_RECORD_CGROUP:
		return true;
	default:
		return false;
	}
}

static void hold(struct perf_reader *reader, struct raw_record record)
{
	struct recorded_sample sample;

	reader->input.damage = sample_parse(&sample, &reader->header, &record);
	if (reader->input.damage)
		return;
	if (record.type == PERF_RECORD_SAMPLE &&
	    (!reader->has_sample || sample.time_ns < reader->first_sample_ns))
		reader->first_sample_ns = sample.time_ns;
	reader->has_sample |= record.type == PERF_RECORD_SAMPLE;
	reader->latest_ns = MAX(reader->latest_ns, sample.time_ns);
	record.body.at = memcpy(xmalloc(record.body.left + 1), record.body.at, record.body.left);
	vector_push(&reader->held, (struct held_record){ sample.time_ns, reader->order++, record });
	reader->held_bytes += held_size(&reader->held.items[reader->held.count - 1]);
	if (reader->held_bytes > MAX_HELD_BYTES) {
		release_until(reader, 0);
		reader->ready = (reader->held.count + 1) / 2;
	}
}

static void take_tracing_data(struct perf_reader *reader, struct extent body)
{
	size_t size = ROUND_UP(extent_number(&body, sizeof(uint32_t)), sizeof(uint64_t));
	struct extent data;

	if (size > MAX_TRACING_DATA) {
		reader->input.damage = "its tracepoints' formats pass the limit of 256 MiB";
	} else if (record_input_take(&reader->input, size, &data)) {
		buffer_clear(&reader->header.tracing_data);
		buffer_add(&reader->header.tracing_data, data.at, data.left);
	}
}

static void read_record(struct perf_reader *reader)
{
	struct raw_record record;

	if (!record_input_next(&reader->input, &record)) {
		reader->has_ended = true;
		release_until(reader, UINT64_MAX);
	} else if (record.type == RECORD_FINISHED_ROUND) {
		/* All is held up to the first sample, and sorting it each round would take ages. */
		if (reader->has_sample)
			release_until(reader, reader->latest_of_last_round_ns);
		reader->latest_of_last_round_ns = reader->latest_ns;
	} else if (record.type == RECORD_TRACING_DATA) {
		take_tracing_data(reader, record.body);
	} else if (record.type == RECORD_AUXTRACE) {
		reader->has_hardware_trace = true;
		record_input_skip(&reader->input, extent_number(&record.body, sizeof(uint64_t)));
	} else if (record.type >= RECORD_ATTR) {
		reader->input.damage = perf_header_apply(&reader->header, &record);
	} else if (is_followed(record.type)) {
		hold(reader, record);
	}
}

static void drop_records(struct perf_reader *reader, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		reader->held_bytes -= held_size(&reader->held.items[i]);
		free((char *)reader->held.items[i].record.body.at);
	}
	vector_remove(&reader->held, 0, count);
}

bool perf_reader_load(struct perf_reader *reader)
{
	drop_records(reader, reader->taken);
	reader->ready -= reader->taken;
	reader->taken = 0;
	while (!reader->ready && !reader->has_ended)
		read_record(reader);
	return reader->ready;
}

const struct raw_record *perf_reader_next(struct perf_reader *reader)
{
	return reader->taken < reader->ready ? &reader->held.items[reader->taken++].record : NULL;
}

static int spool(struct perf_reader *reader, struct error *err)
{
	reader->spool = tmpfile();
	if (!reader->spool || record_input_copy(&reader->input, fileno(reader->spool)))
		return error_set(err, "cannot be copied to a temporary file: %s. Give -r the file.",
				 errno_text(errno));
	reader->input.fd = fileno(reader->spool);
	return 0;
}

static int start_file(struct perf_reader *reader, struct error *err)
{
	struct record_input *input = &reader->input;
	struct file_section data;
	struct stat status;

	if ((fstat(input->fd, &status) || !S_ISREG(status.st_mode)) && spool(reader, err))
		return -1;
	if (perf_header_read_file(&reader->header, input->fd, &data, err))
		return -1;
	if (reader->header.is_directory)
		return error_set(err,
				 "is part of what perf record --threads wrote, which ttop does "
				 "not read. Record without that option.");
	lseek(input->fd, (off_t)data.offset, SEEK_SET);
	input->read.taken = input->read.bytes.length;
	input->offset = data.offset;
	input->end = data.size ? data.offset + data.size : 0;
	return 0;
}

static int start_input(struct perf_reader *reader, const struct buffer *start, struct error *err)
{
	struct extent head = { start->data, start->length };
	struct stat status;

	if (memcmp(extent_take(&head, strlen(PERF_MAGIC)).at, PERF_MAGIC, strlen(PERF_MAGIC)))
		return error_set(err, "is a perf.data file of a big-endian machine or of the first "
				      "format. Read it with perf.");
	buffer_add(&reader->input.read.bytes, start->data, start->length);
	if (extent_number(&head, sizeof(uint64_t)) != PERF_PIPE_HEADER_SIZE)
		return start_file(reader, err);
	if (!fstat(reader->input.fd, &status) && S_ISREG(status.st_mode))
		reader->header.written = status.st_mtime;
	record_input_skip(&reader->input, PERF_PIPE_HEADER_SIZE);
	return 0;
}

int perf_reader_start(struct perf_reader *reader, int fd, int stop_fd, const struct buffer *start,
		      struct error *err)
{
	*reader = (struct perf_reader){ .input = { fd, stop_fd } };
	if (start_input(reader, start, err))
		return -1;
	/* A whole round, since another CPU may have an earlier sample. */
	while (!reader->has_ended && !reader->header.has_counts &&
	       reader->held_bytes <= MAX_HELD_BYTES && !(reader->has_sample && reader->ready)) {
		reader->ready = 0;
		read_record(reader);
	}
	if (reader->header.has_counts)
		return error_set(err, "is a perf.data file of counters. Read it with ttop stat "
				      "report -i.");
	if (reader->input.damage && !reader->has_sample)
		return error_set(err, "is a perf.data file that cannot be read: %s.",
				 reader->input.damage);
	if (!reader->header.events.count)
		return error_set(err,
				 "is a perf.data file without any event. Did perf record fail?");
	return 0;
}

void perf_reader_free(struct perf_reader *reader)
{
	drop_records(reader, reader->held.count);
	vector_free(&reader->held);
	record_input_free(&reader->input);
	perf_header_free(&reader->header);
	if (reader->spool)
		fclose(reader->spool);
}
